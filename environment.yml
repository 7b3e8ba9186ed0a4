# R and Python for systems without apt. After activating it, run `make demo`.
name: scituna-bridge
channels:
  - conda-forge
dependencies:
  - python>=3.11
  - pip
  - make
  - r-base>=4.5
  - r-seurat
  - r-reticulate
  - rpy2
