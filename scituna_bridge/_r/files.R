# The objects in an .rds or .rda file. Their slots tell their kinds without loading any package.

kind_of <- function(x) {
  slots <- names(attributes(x))
  if (all(c("assays", "meta.data") %in% slots)) return("seurat")
  if (all(c("assays", "colData") %in% slots)) return("sce")
  if (isS4(x)) return(if ("Dimnames" %in% slots) "matrix" else "")
  if (is.matrix(x) && is.numeric(x)) "matrix" else ""
}

# A list, such as SplitObject returns, stands for its members.
load_objects <- function(path, is_workspace) {
  if (is_workspace) {
    home <- new.env()
    found <- mget(load(path, home), home)
  } else {
    found <- list(object = readRDS(path))
  }
  objects <- list()
  for (name in names(found)) {
    if (typeof(found[[name]]) == "list" && !is.object(found[[name]]) && length(found[[name]])) {
      members <- found[[name]]
      labels <- if (is.null(names(members))) seq_along(members) else names(members)
      names(members) <- paste0(if (is_workspace) paste0(name, "$"), labels)
      objects <- c(objects, members)
    } else {
      objects[name] <- found[name]
    }
  }
  objects
}

kinds <- function(objects) vapply(objects, kind_of, "")

classes <- function(objects) {
  vapply(objects, function(x) c(attr(x, "class"), typeof(x))[[1]], "")
}

# The lightest compression is several times as fast as the default, for files a little larger.
save_object <- function(object, path) {
  file <- gzfile(path, "wb", compression = 1)
  saveRDS(object, file)
  # A full disk may show only as a warning on closing.
  withCallingHandlers(close(file), warning = function(cause) stop(conditionMessage(cause)))
  NULL
}
