-- The work of `covary plugin new | build | check | list`.
local check = require "covary.check"
local families = require "covary.likelihood.families"
local native = require "covary.native.plugin_tool"
local options = require "covary.options"

local tool = {}

local TEMPLATE = [[
/* The kernel @NAME@, a plugin for Covary.
 *
 *   covary plugin build @NAME@.c     makes @NAME@.so
 *   covary plugin check @NAME@.so    tests that it is a valid covariance
 *   gp.load_plugin "@NAME@.so"       adds it to gp.kernels */
#include <covary/plugin.h>

/* The covariance of two points that are r lengths apart, with p[i] the value of params[i].
 * Covary adds `length`, `variance` and `dims`, and works out the derivatives.
 * Use cov_exp for exp: it stays fast at great distances. For a formula of the coordinates,
 * see COV_PAIR_FORMULA in plugin.h. */
static inline double formula(double r, const double *p) {
  double tail = p[0];
  return pow(1 + r, -tail);
}
COV_PROFILE_FORMULA(evaluate, formula)

/* A parameter is any positive number, unless .min and .max say otherwise. */
static const cov_param_def params[] = {
    {.name = "tail", .summary = "The smaller, the further correlation reaches", .initial = 1},
};

COV_PLUGIN({.name = "@NAME@",
            .summary = "(1 + r)^-tail: rough functions with a long memory.",
            .form = COV_PROFILE,
            COV_PARAMS(params),
            .evaluate = evaluate});
]]

local LIKELIHOOD_TEMPLATE = [[
/* The likelihood @NAME@, a plugin for Covary.
 *
 *   covary plugin build @NAME@.c     makes @NAME@.so
 *   covary plugin check @NAME@.so    tests that it is a valid distribution
 *   gp.load_plugin "@NAME@.so"       lets a model have likelihood = "@NAME@" */
#include <covary/plugin.h>

/* The log density of at.y, where the latent function is at.f, with p[i] the value of params[i].
 * Include every constant. Covary works out the derivatives, moments and distribution function.
 * This one is Weibull's, with the mean exp(f). */
static inline double formula(cov_observation at, const double *p) {
  double shape = p[0], z = shape * (log(at.y) - at.f + cov_log_gamma(1 + 1 / shape));
  return log(shape / at.y) + z - exp(z);
}
COV_DENSITY_FORMULA(log_density, formula)

/* A new y. Without this function, Covary draws from the density, but more slowly. */
static double draw(const cov_likelihood_setup *setup, cov_observation at,
                   cov_generator *generator) {
  double shape = setup->p[0], wait = -log(1 - setup->math->uniform(generator));
  return exp(at.f - cov_log_gamma(1 + 1 / shape)) * pow(wait, 1 / shape);
}

/* A parameter is any positive number, unless .min and .max say otherwise. */
static const cov_param_def params[] = {
    {.name = "shape", .summary = "the larger, the less scatter", .initial = 2},
};

/* The support is the range of y, and the link gives its mean; plugin.h lists both.
 * Leave out COV_CONCAVE unless the log density is concave in f. */
COV_LIKELIHOOD_PLUGIN({.name = "@NAME@",
                       .summary = "Weibull lifetimes with the mean exp(f).",
                       .support = COV_POSITIVE,
                       .link = COV_LOG_LINK,
                       .flags = COV_CONCAVE,
                       COV_PARAMS(params),
                       .log_density = log_density,
                       .draw = draw});
]]

--- Writes NAME.c, a working kernel or likelihood to start from, in the current folder.
---@param name string
---@param is_likelihood boolean?
function tool.new(name, is_likelihood)
  native.expect_free_name(options.expect("the plugin's name", name, "string"), is_likelihood)
  if not is_likelihood and require("covary.kernel").lookup(name) then
    options.fail("'%s' has a meaning in kernel text already; choose another name", name)
  end
  local template = is_likelihood and LIKELIHOOD_TEMPLATE or TEMPLATE
  require("covary.cluster").once("writing a plugin", native.create, name .. ".c",
                                 (template:gsub("@NAME@", name)))
  print(("Wrote %s.c. Edit it, then run: covary plugin build %s.c"):format(name, name))
end

-- The result is made beside its final place, so that one rename replaces an older one once it
-- is known to load. A missing function is an error at once, where C would guess at its type.
local BUILD = [[
set -e
folder=$(mktemp -d ./.covary-XXXXXX)
trap 'rm -rf "$folder"' EXIT
trap 'exit 1' HUP INT TERM
mkdir "$folder/covary"
printf %%s %s > "$folder/covary/plugin.h"
${CC:-cc} %s -Wall -Werror=implicit-function-declaration -shared -fPIC -fvisibility=hidden \
  -I"$folder" %s -o "$folder/plugin.so" -Wl,--no-undefined -lm >&2
mv -fT "$folder/plugin.so" %s
]]

---@param text string
---@return string
local function quote(text)
  return "'" .. text:gsub("'", [['\'']]) .. "'"
end

--- Compiles FILE.c to FILE.so in the current folder, with $CC or cc.
---@param path string
function tool.build(path)
  local name = options.expect("the source file", path, "string"):match("([^/]+)%.c$")
  if path:find("%.lua$") or path:find("%.so$") then
    options.fail("cannot build %s: expected a C file; test this with: covary plugin check %s",
                 path, path)
  end
  if not name then options.fail("cannot build %s: expected a C file, such as wave.c", path) end
  local source <close>, why = io.open(path)
  if not source then options.fail("cannot open %s", why) end
  -- With ./ in front, no name can pass for an option.
  local input = path:find("^/") and path or "./" .. path
  local output, unchecked = name .. ".so", "./.covary-" .. name
  local _ <close> = setmetatable({}, {__close = function() os.remove(unchecked) end})
  local built, _, status = os.execute(BUILD:format(quote(native.header), native.flags, quote(input),
                                                   quote(unchecked)))
  if status == 127 then
    options.fail("cannot build %s: no C compiler was found; install gcc, or name one in CC", path)
  end
  if not built then options.fail("cannot build %s; see the messages above", path) end
  local obstacle = check.obstacle_to_loading(unchecked)
  if obstacle then
    options.fail("%s compiles, but cannot be loaded: %s", path,
                 (obstacle:gsub("^.-" .. unchecked:sub(3):gsub("%W", "%%%0") .. ":? *", "")))
  end
  local renamed, cause = os.rename(unchecked, output)
  if not renamed then options.fail("cannot write %s: %s", output, cause) end
  print(("Built %s. Test it with: covary plugin check %s"):format(output, output))
end

--- Certifies each kernel and likelihood of a plugin.
---@param path string
---@return boolean ok
function tool.check(path)
  local ok, report = check.file(path)
  print(report)
  return ok
end

--- Certifies each kernel and likelihood that a script defines or loads.
---@param path string
---@param run fun() runs the script
---@return boolean ok
function tool.check_script(path, run)
  local kernels, all, count = require "covary.native.kernel", true, 0
  local before = {}
  for _, about in ipairs(native.kernels()) do before[about.name] = about.file or true end
  local known = {}
  for _, family in pairs(families.by_name) do known[family.number] = true end
  run()
  local function certify(subject)
    local ok, report = check.type(subject)
    print(report)
    all, count = all and ok, count + 1
  end
  for _, about in ipairs(native.kernels()) do
    if before[about.name] ~= (about.file or true) then
      certify(kernels.describe(about.name).type)
    end
  end
  for _, name in ipairs(families.NAMES) do
    if not known[families.by_name[name].number] then certify(families.by_name[name].number) end
  end
  if count == 0 then
    options.fail("%s defines no kernel or likelihood; it should call gp.define or "
                 .. "gp.define_likelihood", path)
  end
  return all
end

---@param param table
---@return string
local function describe_param(param)
  local domain = ("%s%g, %g%s"):format(param.min_allowed and "[" or "(", param.min, param.max,
                                      param.max_allowed and "]" or ")")
  local words = {("%s in %s"):format(param.name, domain)}
  if param.integer then words[#words + 1] = "whole" end
  if param.per_input then words[#words + 1] = "per input" end
  if param.setting then words[#words + 1] = ("%g by default"):format(param.initial) end
  return table.concat(words, ", ")
end

---@param kernel table
---@return string
local function describe_capabilities(kernel)
  local words = {kernel.profile and "function of distance" or "function of two points"}
  if kernel.stationary then words[#words + 1] = "stationary" end
  if kernel.separable then words[#words + 1] = "separable" end
  if kernel.state_space then words[#words + 1] = "state space" end
  words[#words + 1] = kernel.gradient and "exact derivatives" or "derivatives by differences"
  local least, most = kernel.min_inputs, kernel.max_inputs
  if least == most then
    words[#words + 1] = ("%g input%s"):format(most, most == 1 and "" or "s")
  elseif most < math.huge then
    words[#words + 1] = ("%g to %g inputs"):format(least, most)
  elseif least > 1 then
    words[#words + 1] = ("%g or more inputs"):format(least)
  end
  if kernel.domain then words[#words + 1] = "restricted domain" end
  return table.concat(words, ", ")
end

---@param kernel table
---@return string
local function describe_paths(kernel)
  local nu = kernel.smoothness
  if nu ~= nu then return "smoothness not declared" end
  local count = math.ceil(nu) - 1
  local words = nu == math.huge and "every derivative"
    or count < 0 and "not continuous"
    or count == 0 and "continuous, with no derivative"
    or ("%g derivative%s"):format(count, count == 1 and "" or "s")
  return words .. (#kernel.params > 0 and nu < math.huge and " (at the default values)" or "")
end

---@param family Likelihood
local function list_likelihood(family)
  print(family.name .. " (a likelihood)")
  print("  file          "
        .. (family.file or family.bundled and "bundled" or "none: defined in this program"))
  local own = table.concat(options.keys(families.options_of(family)), "; ")
  print("  options       " .. (own == "" and "none" or own))
  print(("  y             %s; %s"):format(family.support, family.summary))
end

--- Prints each loaded kernel, with its file, parameters and capabilities, and each likelihood.
function tool.list()
  local kernels = native.kernels()
  table.sort(kernels, function(a, b) return a.name < b.name end)
  for _, kernel in ipairs(kernels) do
    local params, settings = {"variance"}, {kernel.matrix and "matrix" or nil}
    if kernel.profile then params[2] = "length, per input" end
    for _, param in ipairs(kernel.params) do
      table.insert(param.setting and settings or params, describe_param(param))
    end
    print(kernel.name)
    print("  file          " .. (kernel.file or "none: defined in this program"))
    print("  parameters    " .. table.concat(params, "; "))
    if #settings > 0 then print("  settings      " .. table.concat(settings, "; ")) end
    print("  capabilities  " .. describe_capabilities(kernel))
    print("  paths         " .. describe_paths(kernel))
  end
  for _, name in ipairs(families.NAMES) do list_likelihood(families.by_name[name]) end
end

return tool
