# Usage: Rscript r_speed.R LIBRARY PYTHON INPUT sce|seurat OUTPUT
# INPUT comes from datasets.write_for_r. OUTPUT gets the seconds that the call took.
args <- commandArgs(trailingOnly = TRUE)
library(scitunabridge, lib.loc = args[1])
options(scitunabridge.python = args[2])

input <- file(args[3], "rb")
sizes <- readBin(input, "integer", 2)
batches <- lapply(seq_len(sizes[1]), function(batch) {
  shape <- readBin(input, "integer", 2)
  starts <- readBin(input, "integer", shape[1] + 1)
  rows <- readBin(input, "integer", shape[2])
  values <- readBin(input, "double", shape[2])
  Matrix::sparseMatrix(i = rows, p = starts, x = values, dims = c(sizes[2], shape[1]), index1 = FALSE)
})
close(input)
counts <- do.call(cbind, batches)
dimnames(counts) <- list(paste0("g", seq_len(nrow(counts))), paste0("c", seq_len(ncol(counts))))
cells <- data.frame(batch = rep(seq_along(batches), sapply(batches, ncol)), row.names = colnames(counts))

if (args[4] == "sce") {
  run <- runSCITUNA
  object <- SingleCellExperiment::SingleCellExperiment(list(counts = counts), colData = cells)
} else {
  run <- RunSCITUNA
  object <- SeuratObject::CreateSeuratObject(counts, meta.data = cells)
}
rm(batches, counts)
invisible(run(object[, seq(1, ncol(object), by = ncol(object) %/% 500)], method = "batman"))
cat(system.time(run(object, method = "batman"))[["elapsed"]], file = args[5])
