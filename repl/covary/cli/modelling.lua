-- From the options of `fit` and `evidence` to a model.
local errors = require "covary.errors"
local formula = require "covary.formula"
local gp = require "covary"
local native = require "covary.native.command"
local arguments = require "covary.cli.arguments"
local array = require "covary.array"
local failure = require "covary.failure"
local functionals = require "covary.cli.functionals"
local grid = require "covary.cli.grid"
local input = require "covary.cli.input"
local likelihoods = require "covary.cli.likelihoods"
local options = require "covary.options"
local param = require "covary.param"
local state = require "covary.model.state"
local tables = require "covary.table"

local modelling = {}

---@param parser table
---@param kernel_help string?
function modelling.offer_options(parser, kernel_help)
  local function option(...) return arguments.option(parser, ...) end
  parser:argument("DATA", "A table of text, such as CSV, or - for standard input."):target("data")
  parser:group("The model",
    option("-x --inputs", "COL,COL", "The inputs, by name or number; rest means all the others.")
      :count("*"),
    option("-y --response", "COL,COL", "The column to model, or several outputs; rest means all "
      .. "that are not -x."),
    option("--outputs-by", "COL", "A column that says which output each row is of."),
    parser:flag("--fidelity", "The outputs are simulations of one thing, from cheap to costly."),
    parser:flag("--curves", "Each row's outputs are one curve or field, as over 20 usually are."),
    parser:flag("--no-curves", "Model many outputs separately."),
    option("--levels", "COL[=A,B]", "A column whose numbers are categories, or a column's levels "
      .. "in order. May be repeated."):count("*"),
    option("--errors", "COL,COL", "The known standard deviation of each row, for each -y."),
    option("-k --kernel", "KERNEL",
           kernel_help or "Such as 'se + se*periodic'; by default matern52{ard=true}."),
    option("--mean", "M", "constant (the default), linear, quadratic, zero or a number."),
    option("--trend", "TERM", "Add a column, or a formula of some, to the mean. May be repeated.")
      :count("*"),
    option("--trend-output", "NAME", "Give the --trend terms to this one of the outputs alone."),
    option("--mean-prior", "NAME=PRIOR", "Of a coefficient, such as 'constant=normal(0, 10)'. May "
      .. "be repeated."):count("*"),
    option("--noise", "V", "The noise variance: a starting value, 'fixed(0.1)', 'param{...}', "
      .. "fit, none or varying. By default it is fitted, unless there are --errors."),
    option("--noise-by", "COL", "One noise variance for each level of a column."),
    option("--noise-kernel", "KERNEL", "The noise varies with the inputs, its log by this kernel."),
    option("--transform", "NAME", "log or boxcox, for positive data."):choices{"log", "boxcox"},
    option("--power", "P", "Of boxcox or tweedie: a start, 'fixed(0.5)' or 'param{...}'."),
    option("--process", "NAME", "student integrates the overall scale out.")
      :choices{"gaussian", "student"},
    option("--likelihood", "NAME", "How y scatters: bernoulli, poisson, negative_binomial, "
      .. "binomial, gamma, beta, tweedie, ordinal, student (outliers), or a plugin's.")
      :choices(require("covary.likelihood.spec").NAMES),
    option("--df", "N", "The degrees of freedom of Student's t."):convert(tonumber),
    option("--classes", "A,B", "The classes, in order; needed if they are numbers but 0 and 1."),
    option("--inference", "NAME", "With --likelihood: auto, ep or laplace, for the posterior."),
    option("--zeros", "KIND", "hurdle or inflated: zeros have a cause of their own.")
      :choices{"hurdle", "inflated"},
    option("--zeros-kernel", "KERNEL", "Give the hurdle a process of its own, with this kernel."),
    option("--zeros-trend", "TERM", "Likewise, with this term in its mean. May be repeated.")
      :count("*"),
    option("--zero-probability", "P", "Of inflated: a starting value, 'fixed(P)' or 'param{...}'."),
    option("--below", "COL,COL", "True where y is only an upper limit, as a cell such as <0.4 is."),
    option("--above", "COL,COL", "True where y is only a lower limit."),
    option("--solver", "S", "The default, auto, picks an exact one. For large data: approximate."),
    option("--tolerance", "SDS", "For --solver approximate: the error allowed; 0.1 by default.")
      :convert(tonumber),
    option("--neighbours", "N", "For --solver vecchia."):convert(arguments.whole_number(1)),
    option("--rank", "N", "For --solver inducing."):convert(arguments.whole_number(1)),
    option("--metric", "M", "lonlat: the inputs named lon and lat, or else the first two, are "
      .. "degrees on the globe."),
    option("--crs", "SYSTEM", "That of the coordinates, such as EPSG:28992 or 'EPSG:32609 km'."),
    grid.offer_rasters(parser))
  likelihoods.offer_options(parser)
  functionals.offer_observed(parser)
  arguments.offer_plugins(parser)
  option("-o --output", "MODEL.json", "Save the model, for covary predict or gp.load.")
  option("--plot", "FILE", "Draw the model, as PNG, SVG or PDF.")
  option("--fold", "PERIOD", "Fold that picture on a period: a number, or a parameter's name.")
  option("--seed", "N", "For the random starts of a fit.")
    :convert(arguments.whole_number(math.mininteger))
  parser:flag("--json", "Print one JSON object in place of the report.")
  input.offer_flags(parser)
end

---@param flag string
---@param words string[] each NAME=PRIOR
---@return table?
local function read_priors(flag, words)
  local priors = {}
  for _, word in ipairs(words) do
    local name, text = word:match("^(.-)%s*=%s*(%a[%w_]*%s*[({].*)$")
    if not name then options.fail("%s takes NAME=PRIOR, not '%s'", flag, word) end
    if priors[name] then options.fail("%s names '%s' twice", flag, name) end
    local value, fault = param.read(text)
    if not value then value, fault = param.read(("param{prior = %s}"):format(text)) end
    priors[name] = value or options.fail("%s: %s", flag, fault)
  end
  return words[1] and priors
end

---@param given table
---@return any
local function read_mean(given)
  local word = given.mean or "constant"
  local mean = tonumber(word)
    or options.expect("--mean", word, {"constant", "linear", "quadratic", "zero"})
  local priors = read_priors("--mean-prior", given.mean_prior)
  if given.trend_output and #given.trend == 0 then options.fail("--trend-output needs --trend") end
  if #given.trend == 0 and not priors then return mean end
  if mean == "zero" or type(mean) == "number" then
    options.fail("%s, so it cannot go with --mean %s; leave one of them out",
                 priors and "--mean-prior is for an estimated mean"
                   or "--trend is estimated with a constant", given.mean)
  end
  return {trend = mean, terms = given.trend, priors = priors, output = given.trend_output}
end

---@param text string
---@param complaint string begins the message if the text is no number or parameter
---@return any
local function read_param(text, complaint)
  local value, fault = param.read(text)
  -- A bare word that is unknown was not meant as a kernel.
  return value or options.fail("%s, not '%s'%s", complaint, text,
                               fault and text:find("^%s*%a+%s*[({]") and ": " .. fault or "")
end

---@param text string
---@return any
local function read_noise_text(text)
  local words = {fit = true, none = false, varying = "varying"}
  if words[text] ~= nil then return words[text] end
  return read_param(text,
                    "--noise must be a number, 'fixed(V)', 'param{...}', varying, fit or none")
end

---@param given table
---@return any
local function read_noise(given)
  local noise = given.noise and read_noise_text(given.noise)
  if not (given.noise_by or given.noise_kernel) then return noise end
  if noise == false or noise == "varying" and given.noise_by then
    options.fail("--noise-%s cannot go with --noise %s", given.noise_by and "by" or "kernel",
                 given.noise)
  end
  return {by = given.noise_by, kernel = given.noise_kernel and gp.kernel(given.noise_kernel),
          value = noise ~= true and noise ~= "varying" and noise or nil}
end

---@param given table
---@return any
local function read_transform(given)
  if not given.power then return given.transform end
  if given.transform ~= "boxcox" then options.fail("--power goes with --transform boxcox") end
  return {power = read_param(given.power, "--power must be a number, 'fixed(P)' or 'param{...}'")}
end

---@param given table
---@return any zeros
local function read_zeros(given)
  if not (given.zeros_kernel or given.zeros_trend[1]) then return given.zeros end
  return {given.zeros, kernel = given.zeros_kernel and gp.kernel(given.zeros_kernel),
          mean = given.zeros_trend[1] and {terms = given.zeros_trend}}
end

--- The names after a flag, where a comma divides them unless it is part of one.
---@param flag string
---@param words string[]
---@param file Input
---@return string[]
local function read_names(flag, words, file)
  local names = {}
  for _, word in ipairs(words) do
    if word:find(",") and file:has(word) then
      names[#names + 1] = word
    else
      for name in (word .. ","):gmatch("%s*(.-)%s*,") do
        if name == "" then failure.usage("%s '%s' has an empty name", flag, word) end
        names[#names + 1] = name
      end
    end
  end
  return names
end

---@param flag string
---@param word string?
---@param file Input
---@return string|string[]|nil
local function read_one_or_more(flag, word, file)
  local names = word and word:find(",") and read_names(flag, {word}, file) or {}
  return names[2] and names or word
end

---@param text string?
---@return string[]?
local function read_list(text)
  local names = text and {}
  for name in (text and text .. "," or ""):gmatch("%s*(.-)%s*,") do names[#names + 1] = name end
  return names
end

---@param words string[] each a column, or a column and its levels
---@return table?
local function read_levels(words)
  local levels = {}
  for _, word in ipairs(words) do
    local column, listed = word:match("^(.-)=(.*)$")
    levels[column or #levels + 1] = read_list(listed) or word
  end
  return words[1] and levels
end

--- Puts what gp.model asks for in the terms of the command line.
---@param status string?
---@param spec table
local function explain(status, spec)
  if status == "unnamed_columns" then
    failure.usage("say which columns are -x and -y; there are %s",
                  table.concat(tables.names(spec.data), ", "))
  elseif status == "unordered_levels" then
    failure.usage("--fidelity needs the order of the levels: --levels %s=CHEAP,COSTLY",
                  select(2, tables.column(spec.data, spec.output)))
  end
end

--- The column of y, if there is just one and it can be found.
---@param spec table
---@return column?
---@return string? name
local function response_of(spec)
  if type(spec.y) == "table" or spec.likelihood then return nil end
  local names = tables.names(spec.data)
  local ok, column, name = pcall(tables.column, spec.data, spec.y or #names == 2 and names[2])
  if ok then return column, name end
end

--- Appends the columns that a term of the mean uses.
---@param columns string[]
---@param term string
---@param file Input
local function add_term_columns(columns, term, file)
  if term:find("^[%w_]+$") or file:has(term) then return table.insert(columns, term) end
  local used = arguments.checked(function() return select(2, formula.columns(term)) end)
  table.move(used, 1, #used, #columns + 1, columns)
  if term:find("%f[%w_.]pi%f[^%w_.]") and file:has("pi") then columns[#columns + 1] = "pi" end
end

--- The columns to read, or nil where x or y is whatever the others leave.
---@param spec table
---@param given table
---@param file Input
---@return string[]?
local function needed_columns(spec, given, file)
  if type(spec.x) ~= "table" or not spec.y or spec.y == "rest" or spec.rasters then return nil end
  local columns = {}
  for _, key in ipairs{"y", "x", "errors", "below", "above"} do
    local names = type(spec[key]) == "table" and spec[key] or {spec[key]}
    table.move(names, 1, #names, #columns + 1, columns)
  end
  columns[#columns + 1] = given.outputs_by
  columns[#columns + 1] = given.row_data
  columns[#columns + 1] = given.noise_by
  for _, word in ipairs(given.levels) do columns[#columns + 1] = word:match("^[^=]*") end
  for _, term in ipairs(given.trend) do add_term_columns(columns, term, file) end
  for _, term in ipairs(given.zeros_trend) do add_term_columns(columns, term, file) end
  return columns
end

modelling.read_priors, modelling.read_noise = read_priors, read_noise_text

--- A mistyped name after -o must not overwrite a file of data.
---@param path string?
function modelling.expect_model_or_nothing(path)
  local file <close> = path and path ~= "-" and native.identify(path) and io.open(path, "rb")
  local start = file and file:read(1)
  if start and not (start == "{" and file:read("a"):find('"covary-model"', 1, true)) then
    failure.usage("%s exists and is not a model, so -o will not replace it; name another file, or "
                  .. "remove this one", path)
  end
end

--- Checks the options and output paths, and only then reads the data.
---@param given table
---@param make function? takes the options in place of gp.model; its result has a length in rows
---@return model
function modelling.model(given, make)
  local more_than_values = functionals.are_observed(given, make)
  if more_than_values then make = function(spec) return functionals.model(spec, given) end end
  local spec = {
    output = given.outputs_by, fidelity = given.fidelity, levels = read_levels(given.levels),
    solver = given.solver, inference = given.inference, curves = given.curves,
    process = given.process, df = given.df,
    likelihood = given.likelihood, classes = read_list(given.classes),
    neighbours = given.neighbours, rank = given.rank, tolerance = given.tolerance,
    metric = given.metric, crs = given.crs, rasters = grid.read_rasters(given.raster),
    zeros = arguments.checked(read_zeros, given),
    zero_probability = given.zero_probability and arguments.checked(
      read_param, given.zero_probability, "--zero-probability must be a number or 'fixed(P)'"),
    kernel = given.kernel and arguments.checked(gp.kernel, given.kernel),
    mean = arguments.checked(read_mean, given), noise = arguments.checked(read_noise, given),
  }
  if given.no_curves then spec.curves = false end
  likelihoods.read_params(given, spec)
  spec.transform = arguments.checked(read_transform, given)
  if given.output and given.output == given.plot then
    failure.usage("-o and --plot name the same file")
  end
  if given.fold and not given.plot then failure.usage("--fold needs --plot FILE") end
  if given.plot then arguments.checked(require("covary.plot.picture").format_of, given.plot) end
  arguments.expect_output(given.output, grid.files(given, given.data))
  modelling.expect_model_or_nothing(given.output)
  arguments.expect_output(given.plot, {given.data})
  if given.fidelity and not given.outputs_by and not (given.response or ""):find(",") then
    failure.usage("--fidelity needs several outputs: -y CHEAP,COSTLY, or --outputs-by COL")
  end
  local file = input.open(given.data, given)
  local one_error = given.errors and not given.errors:find("^%d+$") and tonumber(given.errors)
  if one_error and not file:has(given.errors) then
    failure.usage("--errors names a column; for the same known sd in every row, give its square: "
                  .. "--noise 'fixed(%.12g)'", one_error ^ 2)
  end
  local rest = #given.inputs == 0 or #given.inputs == 1 and given.inputs[1] == "rest"
  spec.x = not rest and read_names("-x", given.inputs, file) or given.inputs[1]
  given.row_data = likelihoods.read_row_data(given, spec)
  spec.y = read_one_or_more("-y", given.response, file)
  spec.errors = read_one_or_more("--errors", given.errors, file)
  spec.below = read_one_or_more("--below", given.below, file)
  spec.above = read_one_or_more("--above", given.above, file)
  spec.data = file:read(not more_than_values and needed_columns(spec, given, file) or nil)
  if #spec.data == 0 then options.fail("%s has names but no rows", given.data) end
  local ok, m, status = errors.try(make or gp.model, spec)
  local y, y_name = response_of(spec)
  if not ok then
    explain(status, spec)
    local is_text = not make and y and not array.is(y) and status == "text_column"
    error(is_text and m .. "; if these are classes, give --likelihood bernoulli" or m, 0)
  end
  if not make and array.is(y) and y:eq(0):sum() > 0 and y:eq(1):sum() > 0
    and (y:eq(0) | y:eq(1) | y:gaps()):min() == 1 then
    arguments.note("'%s' is all 0 and 1; for a probability, give --likelihood bernoulli", y_name)
  end
  local skipped = (type(spec.y) == "table" or spec.y == "rest") and state.of(m).extra.skipped
    or #spec.data - #m
  if skipped > 0 then arguments.note("skipped %d of %d rows for gaps", skipped, #spec.data) end
  return m
end

return modelling
