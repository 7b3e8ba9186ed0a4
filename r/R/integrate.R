# The one call to Python, which every entry point shares.

# After a failure, Python's threads may still be at work in R's memory, so it must not be freed.
in_use <- new.env()

# `data` holds:
#   layer                   the name of the values
#   parts, positions        matrices of genes by cells, and the place of each one's cells
#   cells, cell_names       the cells' annotations and names
#   genes, gene_names       the genes' annotations and names
#   kept                    which of those genes the matrices hold
integrate_batches <- function(data, batch, options) {
  data$parts <- lapply(data$parts, as_readable)
  request <- describe_request(data, batch, options)
  python <- python_side()

  arrays <- new.env()
  allocate <- function(name, n_rows, n_columns) {
    arrays[[name]] <- matrix(0, n_rows, n_columns)
    rlang::obj_address(arrays[[name]])
  }
  console <- new_console()

  in_use$objects <- c(in_use$objects, list(data, arrays))
  result <- python$integrate(request, allocate, console$say)
  console$finish()
  if (identical(result$classes, "KeyboardInterrupt")) rlang::interrupt()
  if (!is.null(result$error)) fail(result$error, class = result$classes)
  in_use$objects <- NULL
  name_result(result, arrays, data)
}

name_result <- function(result, arrays, data) {
  # Taken out of the environment, a matrix can be named without a copy.
  take <- function(name, ...) {
    x <- arrays[[name]]
    arrays[[name]] <- NULL
    dimnames(x) <- list(...)
    x
  }
  stem <- result$stem
  genes <- data$gene_names[data$kept]
  components <- paste0(seurat_key(stem), seq_len(ncol(arrays$scores)))
  at <- match(result$returned_genes, result$fit_genes)
  per_gene <- data.frame(!is.na(at), ifelse(is.na(at), 0, result$mean[at]))
  info <- result$info
  info$merges <- as.data.frame(lapply(info$merges, unlist))
  list(
    stem = stem,
    corrected = take("corrected", genes[result$returned_genes], data$cell_names),
    scores = take("scores", data$cell_names, components),
    loadings = take("loadings", genes[result$fit_genes], components),
    mean = stats::setNames(result$mean, genes[result$fit_genes]),
    rows = which(data$kept)[result$returned_genes],
    per_cell = result$cells,
    per_gene = stats::setNames(per_gene, paste0(stem, c("_used", "_mean"))),
    info = info
  )
}

# The first of `wanted` that exists.
choose_layer <- function(wanted, existing, noun) {
  found <- intersect(wanted, existing)
  if (!length(found)) {
    fail(
      "There is no ", noun, " ", paste0("'", wanted, "'", collapse = " or "),
      ". Name one of: ", paste0("'", existing, "'", collapse = ", "), "."
    )
  }
  found[1]
}
