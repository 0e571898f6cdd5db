/* Builds a model as a C program would, and prints what test_from_c.lua compares with Lua's.
 * Usage: from_c plain|outputs|fidelity|varying [KERNEL] */
#include <covary/covary.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 72, WIDTH = 3 };

static cov_error error;

static void must(cov_status status) {
  if (status == COV_OK) return;
  fprintf(stderr, "%s\n", error.message);
  exit(1);
}

static cov_kernel *read_kernel(const char *text) {
  cov_library *library = NULL;
  cov_type *type = NULL;
  cov_kernel *kernel = NULL;
  const cov_formula_param reach = {"reach", 1};
  must(cov_library_new(&library, &error));
  must(cov_type_define("cauchy", "1 / (1 + (r/reach)^2)", &reach, 1, 0, &type, &error));
  must(cov_library_add(library, type, &error));
  must(cov_kernel_parse(library, text, &kernel, &error));
  cov_type_free(type);
  cov_library_free(library);
  return kernel;
}

static void print_model(cov_model *model) {
  cov_kernel *fitted = NULL;
  must(cov_model_kernel(model, &fitted, &error));
  char *text = cov_kernel_text(fitted);
  cov_evidence evidence;
  must(cov_model_evidence(model, &evidence, &error));
  printf("return {kernel = [[%s]], evidence = %.17g, params = {", text, evidence.value);
  for (size_t i = 0; i < cov_model_param_count(model); i++)
    printf("['%s'] = %.17g, ", cov_model_param(model, i).name, cov_model_param(model, i).value);
  size_t folds[ROWS];
  double means[ROWS], sds[ROWS];
  must(cov_folds_at_random(ROWS, 0, 7, folds, &error));
  must(cov_model_cv(model, folds, NULL, (cov_held_out){means, sds}, &error));
  printf("}, held_out = {");
  for (size_t i = 0; i < ROWS; i++) printf("%.17g, ", means[i]);
  printf("}}\n");
  free(text);
  cov_kernel_free(fitted);
}

int main(int count, char **words) {
  if (count < 2) return 2;
  double t[ROWS], x[ROWS][WIDTH], y[ROWS];
  cov_random_uniform(t, ROWS, 1);
  cov_random_normal(y, ROWS, 2);
  for (int i = 0; i < ROWS; i++) {
    x[i][0] = t[i];
    x[i][1] = i % 3 + 1;
    x[i][2] = i % 2 + 1;
    y[i] += 100 * x[i][1];
  }
  const cov_variable variables[WIDTH] = {
      {"t"},
      {"soil", false, (const char *[]){"clay", "loam", "sand"}, 3},
      {"metal", false, (const char *[]){"Cd", "Ni"}, 2}};
  cov_formula *formula = NULL;
  must(cov_formula_parse("sqrt(T)", &variables[0].name, 1, NULL, &formula, &error));
  cov_kernel *kernel = count > 2 ? read_kernel(words[2]) : NULL;
  cov_model_spec spec = {.kernel = kernel,
                         .inputs = WIDTH,
                         .variables = variables,
                         .rows = {.x = *x, .y = y, .count = ROWS},
                         .mean = {.terms = &(cov_term){formula}, .term_count = 1},
                         .noise.varies = strcmp(words[1], "varying") == 0,
                         .fidelity = strcmp(words[1], "fidelity") == 0};
  if (spec.fidelity || strcmp(words[1], "outputs") == 0) spec.output = "metal";
  cov_model *model = NULL;
  must(cov_model_new(&spec, &model, &error));
  print_model(model);
  cov_model_free(model);
  cov_kernel_free(kernel);
  cov_formula_free(formula);
  return 0;
}
