data {
  int<lower=0> n;
  int<lower=0, upper=n> successes;
  array[3] int counts;
}
parameters {
  real<lower=0, upper=1> theta;
  simplex[3] shares;
}
transformed parameters {
  real odds = theta / (1 - theta);
}
model {
  theta ~ beta(200, 200);
  successes ~ binomial(n, theta);
  shares ~ dirichlet([1, 1, 1]);
  counts ~ multinomial(shares);
}
generated quantities {
  real percent = 100 * theta;
}
