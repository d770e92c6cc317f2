// The page is whole without this script, which only adds buttons.
"use strict";

function addButton(parent, label, onClick) {
  const button = document.createElement("button");
  button.type = "button";
  button.textContent = label;
  button.setAttribute("aria-live", "polite");
  button.addEventListener("click", () => onClick(button));
  parent.append(button);
}

// Plain HTTP and some frames have no clipboard interface; there the commands are selected and copied the old way.
async function copy(block) {
  try {
    await navigator.clipboard.writeText(Array.from(block.children, (line) => line.textContent).join("\n"));
    return true;
  } catch {
    getSelection().selectAllChildren(block);
    return document.execCommand("copy");
  }
}

for (const script of document.querySelectorAll(".script")) {
  addButton(script, "Copy", async (button) => {
    button.textContent = (await copy(script.firstElementChild)) ? "Copied" : "Selected";
    setTimeout(() => (button.textContent = "Copy"), 2000);
  });
}

const folds = document.querySelectorAll(".others");
if (folds.length > 0) {
  addButton(document.querySelector(".legend"), "Show all", (button) => {
    const open = button.textContent === "Show all";
    for (const fold of folds) fold.open = open;
    button.textContent = open ? "Show fewer" : "Show all";
  });
}
