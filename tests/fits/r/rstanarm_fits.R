# Writes rstanarm fits into a folder, most with lp__ and the log likelihood: Rscript rstanarm_fits.R FOLDER
suppressMessages(library(rstanarm))
folder <- commandArgs(TRUE)[1]
set.seed(1)
cars <- transform(mtcars, g = factor(rep(c("a b", "c,d", "e[1]", "$(false)"), 8)), h = factor(carb))
cars$`q(status = 9)` <- cars$qsec
cars$band <- cut(cars$drat, c(2, 3.5, 4, 5), right = FALSE, include.lowest = TRUE)
flag <- TRUE # the call then doesn't show what was asked for

fits <- alist(
  plain = stan_glm(mpg ~ wt + hp, data = cars),
  odd_names = stan_glm(mpg ~ `q(status = 9)` + g + band, data = cars),
  flat = stan_glm(mpg ~ wt, data = cars, prior = NULL, prior_intercept = NULL, prior_aux = NULL),
  no_intercept = stan_glm(mpg ~ 0 + wt + qsec, data = cars, prior = normal(c(-1, 1), c(2, 3))),
  only_intercept = stan_glm(mpg ~ 1, data = cars, prior_aux = normal(1, 2)),
  heavy = stan_glm(
    mpg ~ wt + qsec, data = cars, prior = student_t(c(1, 4), 0, 0.2, autoscale = TRUE),
    prior_intercept = cauchy(10, 2), prior_aux = student_t(3, 0, 1, autoscale = TRUE)
  ),
  probit = stan_glm(am ~ wt, binomial("probit"), cars, prior = normal(0, 1)),
  binomial = stan_glm(cbind(gear, 6 - gear) ~ wt, binomial, cars, thin = 2),
  negative_binomial = stan_glm.nb(hp ~ wt, data = cars),
  gamma = stan_glm(mpg / 20 ~ wt, Gamma, cars, offset = am / 10),
  log_binomial = stan_glm(cbind(gear, 9 - gear) ~ wt, binomial("log"), cars),
  weighted = stan_glm(mpg ~ wt, gaussian("log"), cars, weights = carb / 2),
  cloglog = stan_glm(factor(am) ~ wt, binomial("cloglog"), cars),
  cauchit = stan_glm(gear / 6 ~ wt, binomial("cauchit"), cars, weights = rep(6, 32)),
  square_root = stan_glm(carb ~ wt, poisson("sqrt"), cars),
  inverse_gaussian = stan_glm(mpg / 20 ~ wt, inverse.gaussian, cars),
  no_frame = stan_glm(mpg ~ wt, data = cars, subset = cyl > 4, model = FALSE),
  refit = stan_glm(mpg ~ wt + hp, data = cars, prior = normal(0, c(0.5, 0.2))),
  other_data = stan_glm(mpg + am / 10 ~ wt + hp, data = cars),
  qr = stan_glm(mpg ~ wt + hp, data = cars, QR = flag),
  qr_unscaled = stan_glm(mpg ~ wt + qsec, data = cars, QR = TRUE, prior = normal(0, 2)),
  sparse = stan_glm(mpg ~ wt + am, data = cars, sparse = flag),
  laplace = stan_glm(mpg ~ wt + qsec, data = cars, prior = laplace(0, 0.5), prior_PD = TRUE),
  horseshoe = stan_glm(mpg ~ wt + qsec, data = cars, prior = hs(), adapt_delta = 0.5),
  groups = stan_lmer(mpg ~ wt + (1 | g) + (wt | h), cars, prior_covariance = decov(2, 3, 4, 0.2)),
  groups_prior = stan_glmer(
    carb ~ wt + (wt + qsec | g) + (wt | h) + (0 + qsec | h), cars, poisson,
    prior_covariance = decov(2, 3, 4, 0.2), prior_PD = TRUE
  ),
  groups_scaled = stan_lmer(mpg ~ wt + (1 | g), cars, prior_covariance = decov(shape = 4, scale = 0.2), prior_PD = TRUE),
  smooth = stan_gamm4(mpg ~ wt + s(qsec, k = 4), data = cars, adapt_delta = 0.8),
  r2_prior = stan_lm(
    mpg ~ wt + qsec + hp, cars, prior = R2(0.1, "median"), prior_intercept = normal(10, 5), prior_PD = TRUE
  ),
  clashing = stan_glm(mpg ~ sigma, data = transform(cars, sigma = wt)),
  polr = stan_polr(factor(gear) ~ wt, cars, prior = R2(0.3, "mean"), adapt_delta = 0.8)
)
for (name in names(fits)) {
  call <- as.call(c(as.list(fits[[name]]), chains = 2, iter = 1200, seed = 1, refresh = 0))
  fit <- suppressWarnings(eval(call))
  saveRDS(fit, file.path(folder, paste0(name, ".rds")))
  if (name %in% c("r2_prior", "clashing", "polr", "no_frame")) next
  logs <- c(as.matrix(fit$stanfit)[, "log-posterior"], rowSums(log_lik(fit)))
  writeBin(logs, file.path(folder, paste0(name, ".bin")))
}
for (algorithm in c("meanfield", "optimizing")) {
  fit <- suppressWarnings(stan_glm(mpg ~ wt, data = cars, algorithm = algorithm, seed = 1, refresh = 0))
  saveRDS(fit, file.path(folder, paste0(algorithm, ".rds")))
}
saveRDS(readRDS(file.path(folder, "plain.rds")), file.path(folder, "xz.rds"), compress = "xz")
saveRDS(cars, file.path(folder, "table.rds"))
save(cars, file = file.path(folder, "workspace.rds"))
