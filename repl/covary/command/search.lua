-- covary search: from a data file to the kernel that suits it.
local gp = require "covary"
local inference = require "covary.native.inference"
local arguments = require "covary.cli.arguments"
local failure = require "covary.failure"
local modelling = require "covary.cli.modelling"
local results = require "covary.cli.results"

local command = {summary = "find the kernel that suits a data file"}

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
    count("--terms", 1, "The most terms in a sum; by default 6."),
    count("--count", 1, "Try so many kernels."),
    option("--seconds", "S", "Search for so long."):convert(positive_number),
    count("--rows", 10, "Try kernels on a sample of so many rows."),
    count("--keep", 1, "How many of the best to rank; by default 5."),
    option("--report", "FILE.html", "Write one page, with pictures."))
  modelling.offer_options(parser, "A kernel to start from.")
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
  expect_report(given)
  local ranking = modelling.model(given, function(spec)
    for _, name in ipairs{"terms", "count", "seconds", "rows", "keep", "seed"} do
      spec[name] = given[name]
    end
    spec.changepoints = not given.no_changepoints
    spec.kernels = given.kernels and arguments.checked(read_kernels, given.kernels)
    return require("covary.search.run").new(spec)
  end):finish()
  if ranking.stopped == "interrupted" then
    arguments.note("interrupted; this is the best so far")
  end
  for _, note in ipairs(given.json and ranking.notes or {}) do arguments.note("%s", note) end
  local name = given.data == "-" and "standard input" or given.data:match("[^/]*$")
  results.deliver(ranking.best, given, inference.last_fit(ranking.best), {
    preface = ranking,
    keys = function() return summary(ranking) end,
    write = given.report and function()
      ranking:report(given.report, {title = "Kernels for " .. name})
    end,
  })
end

return command
