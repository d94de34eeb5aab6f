# Reads a power study with ncdf4: Rscript read_result.R FILE.h5 [AXIS=VALUE ...]
#
# Prints the summaries as CSV or, given a value for every axis, that cell's statistic in each
# repetition under the alternative.

library(ncdf4)

# A dataset as an array whose dimensions carry the study's axes and their values.
read_labelled <- function(file, name) {
  axes <- file$var[[name]]$dim
  values <- ncvar_get(file, name, collapse_degen = FALSE, raw_datavals = TRUE)
  if (length(axes) == 0) return(array(values, 1, list(cell = 0)))
  labels <- lapply(axes, function(axis) as.vector(axis$vals))
  names(labels) <- sapply(axes, function(axis) basename(axis$name))
  # R lists a file's dimensions last to first.
  aperm(array(values, lengths(labels), labels))
}

print_summaries <- function(file) {
  table <- as.data.frame.table(read_labelled(file, "status"), responseName = "status")
  for (name in c("power", "power_low", "power_high", "size")) {
    table[[name]] <- as.vector(read_labelled(file, name))
  }
  write.csv(table, row.names = FALSE, na = "")
}

print_repetitions <- function(file, cell) {
  in_cell <- function(name) {
    values <- read_labelled(file, name)
    values[t(cell[names(dimnames(values))])]
  }
  number <- in_cell("cell_sets/alternative_set")
  if (number < 0) stop("this cell has no repetitions")
  # Sotto counts sets and offsets from 0, and R from 1.
  of_set <- function(name) ncvar_get(file, paste0("sample_sets/", name))[number + 1]
  # Cells can share a set, and each used the first repetitions of it.
  used <- in_cell("repetitions")
  if (of_set("repetitions") < used) stop("this file keeps only summaries")
  values <- ncvar_get(file, "sample_sets/values", start = of_set("offset") + 1,
                      count = used * of_set("width"), raw_datavals = TRUE)
  write.table(matrix(values, nrow = used, byrow = TRUE), sep = ",", row.names = FALSE,
              col.names = FALSE)
}

arguments <- commandArgs(trailingOnly = TRUE)
if (length(arguments) == 0) stop("usage: Rscript read_result.R FILE.h5 [AXIS=VALUE ...]")
file <- nc_open(arguments[1])
if (length(arguments) == 1) {
  print_summaries(file)
} else {
  # Labels are numbers as R writes them, so 100000 is "1e+05".
  values <- sub("^[^=]*=", "", arguments[-1])
  numbers <- suppressWarnings(as.numeric(values))
  cell <- ifelse(is.na(numbers), values, as.character(numbers))
  print_repetitions(file, setNames(cell, sub("=.*", "", arguments[-1])))
}
