/* Reading the kernels that a plugin declares. */
#include "kernel/type.h"

cov_status plugin_visit(plugin_file *file, cov_type_visitor *visit, void *context,
                        cov_error *error) {
  const cov_plugin *entry = file->kernels;
  for (size_t i = 0; entry && i < entry->kernel_count; i++) {
    cov_kernel_def def;
    read_declared(&def, sizeof def, entry->kernels, entry->kernel_size, i);
    cov_type *type = NULL;
    cov_error why;
    file->holders++;
    if (type_new(&def, entry->param_size, file->path, plugin_release, file, &type, &why) != COV_OK)
      return FAIL(error, why.status, "%s: %s", file->path, why.message);
    type->bundled = is_bundled(file);
    cov_status status = visit(type, context, error);
    cov_type_free(type);
    TRY(status);
  }
  return COV_OK;
}

cov_status cov_plugin_visit(const char *path, cov_type_visitor *visit, void *context,
                            cov_error *error) {
  SCOPED(plugin_close) plugin_file *file = NULL;
  TRY(plugin_open(path, false, &file, error));
  return plugin_visit(file, visit, context, error);
}
