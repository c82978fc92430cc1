# Writes what priorscope needs of a brms or rstanarm fit: fit.json, and its numbers in numbers.bin.
# The paths come through the environment, since R's launcher interprets its arguments.
folder <- Sys.getenv("PRIORSCOPE_FOLDER")
numbers <- file(file.path(folder, "numbers.bin"), "wb")

# Neither package brings a JSON writer. An array is {"": shape}; its numbers come next in the file.
to_json <- function(x) {
  quoted <- function(text) sprintf('"%s"', gsub('(["\\\\])', "\\\\\\1", enc2utf8(text), useBytes = TRUE))
  joined <- function(parts) paste(parts, collapse = ",")
  if (is.character(x)) {
    if (length(x) == 1 && !inherits(x, "AsIs")) quoted(x) else sprintf("[%s]", joined(quoted(x)))
  } else if (is.list(x)) {
    parts <- vapply(x, to_json, "")
    if (is.null(names(x))) return(sprintf("[%s]", joined(parts)))
    sprintf("{%s}", joined(sprintf("%s:%s", quoted(names(x)), parts)[nzchar(names(x))]))
  } else if (is.numeric(x) || is.logical(x) || is.factor(x)) {
    writeBin(as.double(x), numbers, endian = "little")
    sprintf('{"":[%s]}', joined(sprintf("%d", if (is.array(x)) dim(x) else setdiff(length(x), 1L))))
  } else {
    "null"
  }
}

finish <- function(...) {
  writeLines(to_json(list(...)), file.path(folder, "fit.json"), useBytes = TRUE)
  close(numbers)
  quit(save = "no")
}

refuse <- function(problem, detail = "") finish(problem = problem, detail = detail)

# readRDS loads each package that an object mentions, through this function. These take
# seconds, and only their objects' slots are read. Other packages may need them as they load.
..getNamespace <- function(name, object) {
  is_needed <- !name[1] %in% c("rstanarm", "rstan", "lme4", "Matrix", "Rcpp") || "loadNamespace" %in% callers()
  if (is_needed) base::..getNamespace(name, object) else globalenv()
}
callers <- function() lapply(sys.calls(), function(call) deparse(call[[1]], nlines = 1))

draws_of <- function(stanfit, algorithm) {
  if (!identical(algorithm, "sampling")) refuse("not_sampled", toString(algorithm))
  sim <- attr(stanfit, "sim")
  if (!length(sim$samples)) refuse("no_draws")
  after_warmup <- function(columns, chain) {
    values <- do.call(cbind, unname(as.list(columns)))
    values[seq_len(NROW(values)) > sim$warmup2[chain], , drop = FALSE]
  }
  chains <- seq_along(sim$samples)
  statistics <- lapply(sim$samples, attr, "sampler_params")
  list(
    names = I(sim$fnames_oi),
    chains = lapply(chains, function(i) after_warmup(sim$samples[[i]], i)),
    diverging = lapply(chains, function(i) after_warmup(statistics[[i]]["divergent__"], i)),
    saved = lapply(sim$dims_oi, as.array)
  )
}

from_brms <- function(fit) {
  if (inherits(fit, "brmsfit_multiple")) refuse("imputed")
  # Attached, since a formula looks there for functions such as me() and bs().
  if (!suppressMessages(require(brms))) refuse("no_package", "brms")
  library(splines)
  fit <- brms::restructure(fit)
  draws <- draws_of(fit$fit, fit$algorithm)
  data <- tryCatch(unclass(brms::standata(fit)), error = conditionMessage)
  # Today's Stan can't compile the arrays of older programs.
  is_old <- fit$version$brms < "2.21.0"
  anew <- if (is_old) tryCatch(as.character(brms::stancode(fit, regenerate = TRUE)), error = function(error) NULL)
  finish(package = "brms", draws = draws, code = as.character(fit$model), anew = anew, data = data)
}

# The fixed effects' columns, wherever this kind of fit keeps them.
design_of <- function(fit) {
  for (x in list(fit$jam$X, fit$glmod$X, fit[["x"]])) if (is.matrix(x)) return(x)
  frame <- if (is.null(fit[["model"]])) fit$data else fit[["model"]]
  tryCatch(model.matrix(fit$terms, frame, fit$contrasts), error = function(error) NULL)
}

from_rstanarm <- function(fit) {
  fit <- unclass(fit)
  draws <- draws_of(fit$stanfit, fit$algorithm)
  shapes <- attr(fit$stanfit, "par_dims")
  priors <- fit$prior.info
  if (identical(priors$prior$dist, "R2")) {
    # Its root finder is coarse, so only its own answer is the prior that was used.
    if (!requireNamespace("rstanarm", quietly = TRUE)) refuse("no_package", "rstanarm")
    priors$prior$eta <- rstanarm:::make_eta(priors$prior$location, priors$prior$what, prod(shapes$beta))
  }
  terms <- fit$glmod$reTrms$cnms
  x <- design_of(fit)
  y <- fit[["y"]]
  finish(
    package = "rstanarm", draws = draws, maker = toString(fit$stan_function), priors = priors,
    family = if (is.list(fit$family)) fit$family$family, link = if (is.list(fit$family)) fit$family$link,
    sampled = lapply(shapes, as.array), means = lapply(attr(fit$stanfit, "sim")$samples, attr, "mean_pars"),
    x = x, predictors = I(as.character(colnames(x))), offset = fit[["offset"]],
    y = if (is.factor(y)) y != levels(y)[1] else y, is_weighted = any(fit[["weights"]] != 1),
    z = attributes(fit$glmod$reTrms$Zt)[c("x", "i", "p")],
    groups = I(make.unique(as.character(names(terms)))), terms = lapply(unname(terms), I)
  )
}

fit <- tryCatch(
  suppressWarnings(readRDS(Sys.getenv("PRIORSCOPE_FIT"))),
  error = function(error) refuse("unreadable", conditionMessage(error))
)
rm(..getNamespace)
kind <- class(fit)
if ("brmsfit" %in% kind) from_brms(fit)
if ("stanreg" %in% kind) from_rstanarm(fit)
refuse("not_a_fit", kind[1])
