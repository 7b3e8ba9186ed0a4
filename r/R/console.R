# Python's progress as R messages, which RStudio and knitr show and suppressMessages() hides.

# R must not jump across Python, as tryCatch(message = ) or options(warn = 2) would have it.
# So `say` stops the jump and asks Python to return, and `finish` signals what is left.
new_console <- function() {
  warnings <- character()
  unsaid <- NULL
  say <- function(text) {
    if (startsWith(text, "Warning: ")) {
      warnings <<- c(warnings, sub("Warning: ", "", text, fixed = TRUE))
      return(TRUE)
    }
    unsaid <<- text
    on.exit(return(is.null(unsaid)))
    message(text)
    unsaid <<- NULL
  }
  finish <- function() {
    for (text in warnings) warning(text, call. = FALSE)
    if (!is.null(unsaid)) message(unsaid)
  }
  list(say = say, finish = finish)
}
