-- covary search: from a data file to the kernel that suits it.
local gp = require "covary"
local inference = require "covary.native.inference"
local arguments = require "covary.cli.arguments"
local failure = require "covary.failure"
local modelling = require "covary.cli.modelling"
local results = require "covary.cli.results"

local command = {summary = "find the kernel that suits a data file"}

--- The options of `fit` that a search cannot take. They are parsed, so that the error can say why.
local REFUSED = {}
for name in ("outputs-by fidelity noise-kernel slope slope-errors field to average")
  :gmatch("%S+") do
  REFUSED["--" .. name] = true
end

--- And those of which it takes only some values.
local REWORDED = {
  ["-y"] = {"COL", "The column to model."},
  ["--levels"] = {"COL[=A,B]", "A column of --trend or --noise-by whose numbers are categories."},
  ["--errors"] = {"COL", "The known standard deviation of each row."},
  ["--noise"] = {"V", "The noise variance: a starting value, 'fixed(0.1)', 'param{...}', fit or "
                 .. "none. By default it is fitted, unless there are --errors."},
  ["--classes"] = {"A,B", "The two classes, in order; needed if they are numbers but 0 and 1."},
}

---@param word string
---@return number?, string?
local function positive_number(word)
  local number = tonumber(word)
  if number and number > 0 then return number end
  return nil, ("'%s' is not a positive number"):format(word)
end

---@param parser table
local function offer_options(parser)
  local function option(...) return arguments.option(parser, ...) end
  local function count(name, least, description)
    return option(name, "N", description):convert(arguments.whole_number(least))
  end
  parser:group("The search",
    option("--kernels", "K,K", "The kernels to build with, in place of the usual ones."),
    parser:flag("--no-changepoints", "Leave changepoints out."),
    count("--terms", 1, "The most terms in a sum; by default 6, or 10 for a long series."),
    count("--count", 1, "Try so many kernels."),
    option("--seconds", "S", "Search for so long."):convert(positive_number),
    count("--rows", 10, "Try kernels on a sample of so many rows."),
    count("--keep", 1, "How many of the best to rank; by default 5."),
    parser:flag("--no-average", "Predict at the best parameters alone."),
    option("--report", "FILE.html", "Write one page, with pictures."))
  modelling.offer_options(parser, "A kernel to start from.")
  for _, shared in ipairs(parser._options) do
    local name = shared._aliases[1]
    if REFUSED[name] then shared:hidden(true) end
    if REWORDED[name] then shared:argname(REWORDED[name][1]):description(REWORDED[name][2]) end
  end
end

--- Divides the text at the commas that are outside brackets.
---@param text string
---@return kernel[]
local function read_kernels(text)
  local function blank(inside) return ("_"):rep(#inside) end
  local list, outside = {}, text:gsub("%b{}", blank):gsub("%b()", blank)
  for first, after in (outside .. ","):gmatch("()[^,]*(),") do
    list[#list + 1] = gp.kernel(text:sub(first, after - 1))
  end
  return list
end

---@param given table
local function expect_report(given)
  if not given.report then return end
  arguments.checked(require("covary.search.page").expect_name, given.report)
  if given.report == given.output then failure.usage("-o and --report name the same file") end
  arguments.expect_output(given.report, {given.data})
end

--- What the JSON has besides that of `fit`.
---@param ranking Ranking
---@return table
local function summary(ranking)
  local rows, texts = results.list{}, results.list{}
  for i, row in ipairs(ranking) do
    rows[i] = {kernel = tostring(row.kernel), outline = row.outline, evidence = row.evidence,
               bic = row.bic, size = row.size, score = row.score, weight = row.weight}
  end
  for i, term in ipairs(ranking.best:describe()) do texts[i] = term.text end
  return {ranking = rows, description = texts, tried = ranking.tried, stopped = ranking.stopped,
          notes = results.list{table.unpack(ranking.notes)}}
end

---@param words string[]
function command.run(words)
  local parser = arguments.parser("search",
    "Tries sums, products and changepoints of kernels, and reports the best. Ctrl-C ends the "
      .. "search early, and gives the best so far.",
    "covary search co2.csv -x year -y co2 --report co2.html -o co2.json")
    :usage("Usage: covary search DATA [-x COL,COL] [-y COL] [--report FILE.html] [OPTIONS]")
  offer_options(parser)
  local given = arguments.parse(parser, words)
  for name in pairs(REFUSED) do
    local value = given[name:sub(3):gsub("-", "_")] or given[name:sub(3)]
    if value and (type(value) ~= "table" or value[1]) then
      failure.usage("%s goes with fit and evidence, not with search", name)
    end
  end
  expect_report(given)
  local ranking = modelling.model(given, function(spec)
    for _, name in ipairs{"terms", "count", "seconds", "rows", "keep", "seed"} do
      spec[name] = given[name]
    end
    spec.changepoints = not given.no_changepoints
    spec.kernels = given.kernels and arguments.checked(read_kernels, given.kernels)
    return require("covary.search.run").new(spec)
  end):finish()
  if given.no_average then ranking.best:average(false) end
  for _, note in ipairs(given.json and ranking.notes or {}) do arguments.note("%s", note) end
  local name = given.data == "-" and "standard input" or given.data:match("[^/]*$")
  results.deliver(ranking.best, given, inference.last_fit(ranking.best), {
    preface = ranking,
    keys = function() return summary(ranking) end,
    write = given.report and function()
      ranking:report(given.report, {title = "Kernels for " .. name})
    end,
  })
  -- A script must not take a search that was cut short for a whole one.
  if ranking.stopped == "interrupted" then error("interrupted; this is the best so far", 0) end
end

return command
