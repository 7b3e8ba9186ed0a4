name: scituna_integrate
description: Remove batch effects, and write corrected expression, an embedding and a report
keywords:
  - single-cell
  - integration
  - batch correction
tools:
  - scituna-bridge:
      description: Removes batch effects from single-cell data and returns corrected gene expression
      doi: no DOI available
      licence:
        - MIT
      identifier: ''
input:
  - - meta:
        type: map
        description: Groovy map with an id, such as `[ id:'pbmc' ]`
    - files:
        type: file
        description: One or more files or folders, in any format that scituna-bridge reads
        ontologies: []
  - batch_col:
      type: string
      description: The batch column. A file that lacks it is one batch, named after the file or by `--names`
        in `ext.args2`
output:
  h5ad:
    - - meta:
          type: map
          description: Groovy map with an id, such as `[ id:'pbmc' ]`
      - '*.h5ad':
          type: file
          description: Corrected expression, with the embedding in obsm["X_scituna"]
          pattern: '*.h5ad'
          ontologies: []
  report:
    - - meta:
          type: map
          description: Groovy map with an id, such as `[ id:'pbmc' ]`
      - '*.html':
          type: file
          description: A self-contained report. If it cannot be drawn, the task warns and keeps the result
          pattern: '*.html'
          ontologies: []
  versions_scituna:
    - - ${task.process}:
          type: string
          description: The process
      - scituna-bridge:
          type: string
          description: The tool
      - scituna-bridge --version | cut -d' ' -f2:
          type: eval
          description: The command that prints the tool's version
topics:
  versions:
    - - ${task.process}:
          type: string
          description: The process
      - scituna-bridge:
          type: string
          description: The tool
      - scituna-bridge --version | cut -d' ' -f2:
          type: eval
          description: The command that prints the tool's version
authors:
  - scituna-bridge
maintainers:
  - scituna-bridge
