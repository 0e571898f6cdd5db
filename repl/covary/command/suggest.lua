-- covary suggest: from a table of the experiments so far to the next ones.
local native = require "covary.native.command"
local output = require "covary.native.plot_output"
local arguments = require "covary.cli.arguments"
local bounds = require "covary.cli.bounds"
local choose = require "covary.minimize.choose"
local constraints = require "covary.minimize.constraints"
local failure = require "covary.failure"
local history = require "covary.minimize.history"
local input = require "covary.cli.input"
local options = require "covary.options"
local pareto = require "covary.minimize.pareto"
local problem = require "covary.minimize.problem"
local ranking = require "covary.minimize.ranking"
local round = require "covary.minimize.rounding"
local Sheet = require "covary.minimize.sheet"
local tables = require "covary.table"

local command = {summary = "suggest the next experiments to run"}

---@param word string
---@return boolean|number
local function read_noise(word)
  if word == "fit" or word == "none" then return word == "fit" end
  return tonumber(word) or failure.usage("--noise is a variance, fit or none, not '%s'", word)
end

--- One value, or a list of them for several objectives.
---@param text string?
---@param read fun(word: string): any
---@return any
local function read_each(text, read)
  if not text then return nil end
  local values = bounds.split(text, ",")
  for k, word in ipairs(values) do values[k] = read(word) end
  if #values == 1 then return values[1] end
  return values
end

---@param word string
---@return number
local function read_reference(word)
  return tonumber(word)
    or failure.usage("--reference is a number for each objective, not '%s'", word)
end

--- A count, or names that may end in :max or :min.
---@param given table
---@return integer|string[]|nil objectives
---@return boolean|boolean[]|nil maximize
local function read_objectives(given)
  local text, maximize = given.objectives, {}
  if not text or text:find("^%d+$") then return text and tonumber(text), given.maximize end
  local names = bounds.split(text, ",")
  for k, word in ipairs(names) do
    local name, way = word:match("^(.-)%s*:%s*(m[ai][xn])$")
    names[k], maximize[k] = name or word, way == "max" or not way and given.maximize == true
  end
  return names, maximize
end

---@param words string[]
---@return table
local function parse(words)
  local parser = arguments.parser("suggest",
    "Prints the next rows to try, laid out as the table is, so that >> DATA adds them to it. An "
    .. "empty result marks an experiment that is under way, and failed or NaN one that went wrong.",
    "covary suggest runs.csv --bounds 'heat=20:90,solvent=water|oil' -y yield --maximize -n 4")
    :usage("Usage: covary suggest DATA --bounds NAME=LOW:HIGH,... [-y COL] [-n COUNT] [OPTIONS]")
  local function option(...) return arguments.option(parser, ...) end
  parser:argument("DATA", "The experiments so far, which may be none; - is standard input.")
    :target("data")
  bounds.offer(parser):count("+")
  option("-y --objective", "COL", "The result; by default y, or the only other column.")
  option("--objectives", "COLS", "Two to four results to trade off, as in cost,yield:max.")
  option("--reference", "VALUES", "The worst value of each of those that is of any use.")
  parser:flag("--pareto", "Print the rows that no other betters, and no new ones.")
  option("--plot", "FILE", "Draw those rows among the others.")
  parser:flag("--maximize", "Higher results are better.")
  option("-n --count", "COUNT", "How many rows to print."):convert(arguments.whole_number(0))
  option("--constraint", "TEXT", "On the inputs, as in 'a + b <= 1' or 'a + b == 1', or on another "
         .. "result, as in 'cost <= 5'. May be repeated."):count("*")
  option("--noise", "V", "The results' noise: fit, none, or its variance; or one of those for each "
         .. "objective.")
  option("--goal", "GOAL", "optimum (the default); error, to model the result well everywhere; or "
         .. "boundary, to find where it crosses --threshold.")
    :choices{"optimum", "error", "boundary"}
  option("--threshold", "V", "The result at which failure begins."):convert(tonumber)
  option("-k --kernel", "KERNEL", "Your own kernel for the objective.")
  option("--initial", "N", "Experiments to spread out before a model guides them.")
    :convert(arguments.whole_number(0))
  option("--seed", "N", "The same table and seed give the same rows.")
    :convert(arguments.whole_number(math.mininteger))
  option("-o --output", "OUT", "Write here, in place of standard output.")
  arguments.offer_plugins(parser)
  input.offer_flags(parser)
  return arguments.parse(parser, words)
end

---@param given table
---@return Problem
local function read_problem(given)
  local settings = {bounds = {}, y = given.objective, seed = given.seed,
                    constraints = given.constraint, kernel = given.kernel, initial = given.initial}
  settings.bounds = bounds.read(given.bounds)
  settings.objectives, settings.maximize = read_objectives(given)
  settings.noise = read_each(given.noise, read_noise)
  settings.reference = read_each(given.reference, read_reference)
  return arguments.checked(problem.read, "suggest", settings)
end

--- The one column that has no other use.
---@param p Problem
---@param data datatable
---@return string
local function find_objective(p, data)
  local used, free = {}, {}
  for _, name in ipairs(tables.names(history.table(p, {}))) do
    if tables.has(data, name) then used[select(2, tables.column(data, name))] = true end
  end
  for _, name in ipairs(tables.names(data)) do free[#free + 1] = not used[name] and name or nil end
  if not free[1] then
    failure.usage("the table has no column for the result; add one, such as %s, to its header", p.y)
  end
  return #free == 1 and free[1] or failure.usage("say which column is the result with -y; there "
    .. "are %s", table.concat(tables.names(data), ", "))
end

---@param path string
---@return string
local function contents_of(path)
  local stream, why = io.stdin, nil
  if path ~= "-" then stream, why = io.open(path, "rb") end
  if not stream then options.fail("%s; before the first experiment, give an empty file", why) end
  return Sheet.contents(stream, path)
end

---@param p Problem
---@param given table
---@return Sheet
local function read_sheet(p, given)
  local file, text = input.open(given.data, given), contents_of(given.data)
  local name = given.data == "-" and "standard input" or given.data
  if Sheet.lacks_table(text, given.comment) then
    return Sheet.blank(p, text, history.names(p), file.settings)
  end
  file:assume_names(history.names(p))
  local settings, units = Sheet.find_table(p, name, text, file.settings)
  for _, line in ipairs(units) do arguments.note("skipped the units on line %d", line) end
  file.path, file.settings = name, settings
  local data = file:read()
  if not (given.objective or given.objectives or tables.has(data, p.y)) then
    p.y = find_objective(p, data)
  end
  return Sheet.read(p, name, text, file.settings)
end

--- Rows that are being appended to the table itself need no second header.
---@param sheet Sheet
---@param rows Row[]
---@param given table
local function print_rows(sheet, rows, given)
  local path = given.output or "-"
  local table_file = native.identify(given.data == "-" and "/dev/stdin" or given.data)
  local is_appended = path == "-" and table_file and table_file == native.identify("/dev/stdout")
  local text = (is_appended and sheet:ending() or sheet:header()) .. sheet:lines(rows)
  local is_foreign = not utf8.len(sheet.text) and text:find("[\128-\255]") or sheet.text:find("\0")
  if is_appended and is_foreign then
    options.fail("the rows are in UTF-8, so they cannot be added to a table in %s", given.encoding)
  end
  if is_appended and sheet:has_footer(given.comment) then
    options.fail("%s ends in text that is no row, so rows added below it could not be read; "
                 .. "start that text with #, or put it above the table", given.data)
  end
  output.save(path, text)
end

---@param p Problem
---@param rows Row[]
---@param explores boolean whether the goal is one for which no result is the best
---@return ParetoSet? set of several objectives
local function describe(p, rows, explores)
  local counts, outside, breaking = history.counts(rows), 0, 0
  for _, row in ipairs(rows) do
    outside = outside + (p.space:holds(row.x) and 0 or 1)
    breaking = breaking + (constraints.are_met(p, row) and 0 or 1)
  end
  local set, standing = p.objectives[2] and pareto.new(p, rows), ""
  if set then
    standing = ("; %d in the Pareto set, with hypervolume %.6g"):format(#set, set.hypervolume)
  elseif not (p.objectives[2] or explores) then
    local best, values = ranking.best(p, rows)
    standing = best[1] and ("; the best %s is %.8g, at %s"):format(p.y, values[1][1],
                                                                   p.space:point(best[1].x)) or ""
  end
  arguments.note("%s, %d failed, %d pending%s%s%s", options.counted(counts.ok, "result"),
    counts.failed, counts.pending, outside > 0 and (", %d out of bounds"):format(outside) or "",
    breaking > 0 and (", %d outside the constraints on inputs"):format(breaking) or "", standing)
  return set
end

--- Serves --plot and --pareto.
---@param p Problem
---@param set ParetoSet?
---@param given table
local function show_set(p, set, given)
  if not p.objectives[2] then
    failure.usage("--%s is for several results; name them with --objectives",
                  given.pareto and "pareto" or "plot")
  end
  if not set then
    local why = "there is no Pareto set yet, since no result is within the bounds and constraints"
    return (given.pareto and options.fail or arguments.note)(why)
  end
  if given.plot then set:plot{file = given.plot} end
  if given.pareto then tables.public.write(given.output or "-", set:table()) end
end

---@param given table
---@return boolean whether the goal is to know the function, and not its optimum
local function check_goal(given)
  local goal = given.goal or given.threshold and "boundary" or "optimum"
  if (goal == "boundary") ~= (given.threshold ~= nil) then
    failure.usage("--goal boundary and --threshold go together")
  end
  if goal ~= "optimum" and (given.maximize or given.objectives) then
    failure.usage("--goal %s is for one result, which is neither minimised nor maximised", goal)
  end
  return goal ~= "optimum"
end

---@param words string[]
function command.run(words)
  local given = parse(words)
  local count = given.count or 1
  if count == 0 or count > problem.MOST_ASKED then
    failure.usage("-n must be 1 to %d", problem.MOST_ASKED)
  end
  local explores = check_goal(given)
  arguments.expect_output(given.output, {given.data})
  arguments.expect_output(given.plot, {given.data})
  arguments.load_plugins(given)
  local p = read_problem(given)
  local sheet = read_sheet(p, given)
  local rows = sheet.rows
  local set = describe(p, rows, explores)
  if given.pareto or given.plot then show_set(p, set, given) end
  if given.pareto then return end
  local chosen = explores and require "covary.minimize.explore"(p, rows, count, {
    threshold = given.threshold, noise = given.noise and read_noise(given.noise)})
    or choose.next(p, rows, count)
  if not chosen[1] then
    options.fail("every point within the bounds%s is in the table already; widen the bounds",
                 p.constraints[1] and " and constraints" or "")
  end
  if #chosen < count then arguments.note("there are no more points to try than these") end
  local added = {}
  for i, x in ipairs(round(p, chosen, rows)) do
    added[i] = {x = x, status = "pending", outputs = {}}
  end
  print_rows(sheet, added, given)
end

return command
