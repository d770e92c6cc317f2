- id: cuwhy
  name: cuwhy
  description: Judges lock files, requirements and Dockerfiles for the stated GPU and driver. Compiles cuwhy once.
  language: python
  entry: cuwhy check
  files: &judged |-
    (?ix)(^|/)(
      (uv|poetry|pdm|pixi)\.lock | pylock[^/]*\.toml | environment[^/]*\.ya?ml |
      [^/]*requirements[^/]*\.(txt|in|lock) | requirements/[^/]+\.(txt|in) | constraints[^/]*\.txt |
      (docker|container)file[^/]* | [^/]+\.(docker|container)file
    )$
  exclude: &unjudged '\.(dockerignore|json|md|py|j2)$'
  require_serial: true

- id: cuwhy-system
  name: cuwhy
  description: The same, with the cuwhy on PATH.
  language: system
  entry: cuwhy check
  files: *judged
  exclude: *unjudged
  require_serial: true
