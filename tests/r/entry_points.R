# Usage: Rscript entry_points.R sce|seurat
# Reads counts.mtx, genes.txt and cells.csv, and writes each entry point's result as tables.
library(scitunabridge)
cells <- read.csv("cells.csv", row.names = 1)
counts <- as(Matrix::readMM("counts.mtx"), "CsparseMatrix")
dimnames(counts) <- list(readLines("genes.txt"), rownames(cells))

save_result <- function(name, corrected, embedding, cells) {
  write.csv(t(corrected), paste0(name, ".corrected.csv"))
  write.csv(embedding, paste0(name, ".embedding.csv"))
  write.csv(cells, paste0(name, ".cells.csv"))
}

cluster_and_save <- function(name, obj) {
  obj <- FindClusters(FindNeighbors(obj, reduction = "scituna"), resolution = 0.5)
  save_result(name, obj[["scituna.corrected"]]@data, Embeddings(obj, "scituna"), obj[[]])
}

if (commandArgs(TRUE) == "sce") {
  library(SingleCellExperiment)
  sce <- SingleCellExperiment(list(counts = counts), colData = cells)
  sce <- runSCITUNA(sce, batch = "batch", n_top_genes = 400)
  save_result("runSCITUNA", assay(altExp(sce, "scituna")), reducedDim(sce, "SCITUNA"), colData(sce))
} else {
  library(Seurat)
  obj <- CreateSeuratObject(counts, meta.data = cells)
  cluster_and_save("RunSCITUNA", RunSCITUNA(obj, group.by.vars = "batch", n_top_genes = 400))
  if (packageVersion("Seurat") >= "5") {
    obj[["RNA"]] <- split(obj[["RNA"]], f = obj$batch)
    obj <- obj |> NormalizeData() |> FindVariableFeatures(nfeatures = 400) |> ScaleData() |> RunPCA()
    writeLines(VariableFeatures(obj), "features.txt")
    obj <- IntegrateLayers(
      obj, method = SCITUNAIntegration, new.reduction = "scituna", features = VariableFeatures(obj)
    )
    cluster_and_save("IntegrateLayers", obj)
  }
}
