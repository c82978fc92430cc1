// The part of BridgeStan's C interface that priorscope uses, over a model that stanc compiled.
// BridgeStan downloads its own C++ sources at first use, which tests can't rely on.
#include <stan/io/json/json_data.hpp>
#include <stan/model/model_base.hpp>
#include <stan/services/util/create_rng.hpp>
#include <cstring>
#include <fstream>
#include MODEL_HEADER

using Model = stan::model::model_base;
using Vector = Eigen::VectorXd;

template <typename Work>
static int guarded(char** error, Work work) {
  try {
    work();
    return 0;
  } catch (const std::exception& failure) {
    *error = strdup(failure.what());
    return -1;
  }
}

static std::vector<std::string> names(Model* model, bool transformed, bool generated) {
  std::vector<std::string> found;
  model->constrained_param_names(found, transformed, generated);
  return found;
}

extern "C" {
int bs_major_version = MAJOR, bs_minor_version = MINOR, bs_patch_version = PATCH;

Model* bs_model_construct(const char* data, unsigned seed, char**) {
  std::istringstream text(data);
  stan::json::json_data context(text);
  return &new_model(context, seed, nullptr);
}
void bs_model_destruct(Model* model) { delete model; }
void bs_free_error_msg(char* message) { free(message); }
stan::rng_t* bs_rng_construct(unsigned seed, char**) {
  return new stan::rng_t(stan::services::util::create_rng(seed, 0));
}
void bs_rng_destruct(stan::rng_t* rng) { delete rng; }
int bs_param_unc_num(Model* model) { return model->num_params_r(); }
int bs_param_num(Model* model, bool tp, bool gq) { return names(model, tp, gq).size(); }
const char* bs_param_names(Model* model, bool tp, bool gq) {
  static std::string joined;
  joined.clear();
  for (auto& name : names(model, tp, gq)) joined += (joined.empty() ? "" : ",") + name;
  return joined.c_str();
}
int bs_param_constrain(Model* model, bool tp, bool gq, double* from, double* to, stan::rng_t* rng,
                       char** error) {
  static stan::rng_t unused = stan::services::util::create_rng(0, 0);
  return guarded(error, [&] {
    Vector point = Vector::Map(from, model->num_params_r()), values;
    model->write_array(rng ? *rng : unused, point, values, tp, gq, nullptr);
    Vector::Map(to, values.size()) = values;
  });
}
int bs_param_unconstrain(Model* model, double* from, double* to, char** error) {
  return guarded(error, [&] {
    Vector values = Vector::Map(from, bs_param_num(model, false, false)), point;
    model->unconstrain_array(values, point, nullptr);
    Vector::Map(to, point.size()) = point;
  });
}
int bs_log_density(Model* model, bool propto, bool jacobian, double* from, double* to, char** error) {
  return guarded(error, [&] {
    if (propto || !jacobian) throw std::logic_error("only the whole density is built");
    Vector point = Vector::Map(from, model->num_params_r());
    *to = model->log_prob_jacobian(point, nullptr);
  });
}

// The Python package looks these up as it loads.
#define UNUSED(name) int name() { return -1; }
UNUSED(bs_set_print_callback) UNUSED(bs_name) UNUSED(bs_model_info) UNUSED(bs_param_unc_names)
UNUSED(bs_param_unconstrain_json) UNUSED(bs_param_initialize) UNUSED(bs_log_density_gradient)
UNUSED(bs_log_density_hessian) UNUSED(bs_log_density_hessian_vector_product)
}
