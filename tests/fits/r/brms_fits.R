# Writes the named brms fits into a folder: Rscript brms_fits.R FOLDER BACKEND NAME...
# Each model has many kinds of term, since compiling takes far longer than sampling.
suppressMessages(library(brms))
arguments <- commandArgs(TRUE)
set.seed(1)
n <- 240
odd <- c("a b", "c,d", "e[1]", "f*?", "\"); q(status = 9); (\"", "$(false)", "\u00e9\\", "h__i")
d <- data.frame(
  x = rnorm(n, 3), w = rnorm(n, -1), u = runif(n), g = factor(rep(odd, length.out = n)),
  h = factor(rep(1:12, each = 20)), f = factor(sample(c("lo w", "mid", "hi-gh"), n, TRUE)),
  m = sample(0:3, n, TRUE)
)
d$side <- factor(as.integer(d$h) %% 2)
by_g <- matrix(rnorm(32), 8)[d$g, ]
by_h <- matrix(rnorm(24), 12)[d$h, ]
d$y <- with(d, 1 + by_g[, 1] + (0.5 + by_g[, 2] / 2) * x + by_g[, 3] * w + by_h[, 1] + sin(6 * u) + m / 3 + rnorm(n))
d$y2 <- with(d, 2 - w + by_h[, 2] + rnorm(n))
d$rank <- cut(d$y2, quantile(d$y2, 0:4 / 4), labels = FALSE, include.lowest = TRUE)
d$two <- rnorm(n, rep(c(-3, 3), n / 2) + d$x / 2)
kin <- 0.5^abs(outer(1:12, 1:12, "-"))
dimnames(kin) <- list(1:12, 1:12)

models <- list(
  distributional = list(
    bf(y ~ x + w + f + mo(m) + s(u, k = 5) + (x + w | g) + (u || h), sigma ~ u + (u | g)),
    prior = c(
      prior(normal(0, 2), class = b), prior(student_t(4, 1, 3), coef = w),
      prior(lkj(3), class = cor), prior(exponential(2), class = sd, group = h)
    ),
    sample_prior = "yes"
  ),
  multivariate = list(
    bf(y ~ x + w + u + (1 | p | h)) + bf(y2 ~ x + w + u + (1 | p | h)) + set_rescor(TRUE),
    prior = c(prior(horseshoe(1), resp = y), prior(R2D2(0.3, 4), resp = y2), prior(lkj(2), class = rescor))
  ),
  ordinal = list(
    rank ~ u + cs(x) + cs(w) + (w | gr(h, by = side)), family = acat(),
    prior = c(prior(normal(0, 1), class = b), prior(normal(-1, 2), coef = w))
  ),
  nonlinear = list(
    bf(y2 ~ a + exp(k) * w, lf(a ~ x + u + (1 | gr(h, cov = kin)), decomp = "QR", center = TRUE), k ~ 1 + x + u, nl = TRUE),
    prior = c(
      prior(normal(0, 3), nlpar = a), prior(normal(-1, 1), nlpar = k),
      prior(constant(0.1), nlpar = k, coef = x), prior(gamma(2, 1), class = sigma, lb = 0.1)
    ),
    data2 = list(kin = kin)
  ),
  mixture = list(
    two ~ x, family = mixture(gaussian, gaussian),
    prior = c(prior(normal(-2, 2), Intercept, dpar = mu1), prior(normal(4, 2), Intercept, dpar = mu2))
  ),
  unsaved = list(
    y2 ~ w + gp(u, k = 5, c = 1.25) + (1 | gr(h, dist = "student")) + (w | g), prior = prior(normal(0, 1), class = b),
    save_pars = save_pars(group = "h")
  )
)
keep <- function(object, name) saveRDS(object, file.path(arguments[1], paste0(name, ".rds")))
for (name in arguments[-(1:2)]) {
  settings <- list(data = d, backend = arguments[2], chains = 2, iter = 1000, seed = 1, refresh = 0)
  model <- c(models[[name]], settings)
  fit <- suppressWarnings(do.call(brm, model))
  # The same draws, with nothing dropped.
  model$save_pars <- save_pars(all = TRUE)
  whole <- suppressWarnings(do.call(brm, model))
  keep(whole, paste0(name, "_whole"))
  writeBin(rowSums(log_lik(whole)), file.path(arguments[1], paste0(name, ".bin")))
  keep(fit, name)
}
