"""SCITUNA: cells follow the Seurat anchors around them on a neighbour graph."""
