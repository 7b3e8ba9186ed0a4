name: scituna_embed
description: Add a batch-corrected embedding, in the form that nf-core/scdownstream expects
keywords:
  - single-cell
  - integration
  - embedding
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
    - h5ad:
        type: file
        description: The cells of all batches
        pattern: '*.h5ad'
        ontologies: []
  - batch_col:
      type: string
      description: The batch column
output:
  h5ad:
    - - meta:
          type: map
          description: Groovy map with an id, such as `[ id:'pbmc' ]`
      - '*.h5ad':
          type: file
          description: The input, with the embedding in obsm["X_emb"]
          pattern: '*.h5ad'
          ontologies: []
  obsm:
    - X_*.parquet:
        type: file
        description: The embedding, a row per cell in input order, indexed by barcode
        pattern: X_*.parquet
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
