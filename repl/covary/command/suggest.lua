-- covary suggest: from a table of the experiments so far to the next ones.
local gp = require "covary"
local native = require "covary.native.command"
local arguments = require "covary.cli.arguments"
local choose = require "covary.minimize.choose"
local failure = require "covary.failure"
local history = require "covary.minimize.history"
local input = require "covary.cli.input"
local options = require "covary.options"
local problem = require "covary.minimize.problem"
local tables = require "covary.table"

local command = {summary = "suggest the next experiments to run"}

local SCALES = {log = "log", int = "integer", integer = "integer"}

---@param text string
---@param separator string
---@return string[] without the spaces around them
local function split(text, separator)
  local parts = {}
  for part in (text .. separator):gmatch("%s*(.-)%s*" .. separator) do parts[#parts + 1] = part end
  return parts
end

--- Levels that are all numbers match cells by value, so that 16 and 16.0 are one.
---@param words string[]
---@return table
local function read_levels(words)
  local numbers = {}
  for i, word in ipairs(words) do
    numbers[i] = tonumber(word)
    if not numbers[i] then return {levels = words} end
  end
  return {levels = numbers}
end

--- NAME=LOW:HIGH, perhaps with :log or :int, or NAME=LEVEL|LEVEL.
---@param text string
---@return table
local function read_bound(text)
  local name, values = text:match("^([^=]-)%s*=(.*)$")
  local parts = split(values or "", ":")
  local bound = {tonumber(parts[1]), tonumber(parts[2] or "")}
  if values and values:find("|") then
    bound, parts = read_levels(split(values, "|")), {}
  elseif not (bound[1] and bound[2]) then
    failure.usage("cannot read the bounds '%s'; write NAME=LOW:HIGH or 'NAME=LEVEL|LEVEL'", text)
  end
  for i = 3, #parts do
    bound[SCALES[parts[i]] or failure.usage("'%s' ends in '%s', not log or int", text, parts[i])]
      = true
  end
  bound.name = name
  return bound
end

---@param word string
---@return boolean|number
local function read_noise(word)
  if word == "fit" or word == "none" then return word == "fit" end
  return tonumber(word) or failure.usage("--noise is a variance, fit or none, not '%s'", word)
end

---@param words string[]
---@return table
local function parse(words)
  local parser = arguments.parser("suggest",
    "Prints the next rows to try, as CSV. An empty result marks an experiment that is under way, "
    .. "and failed or NaN one that went wrong.",
    "covary suggest runs.csv --bounds 'heat=20:90,solvent=water|oil' -y yield --maximize -n 4")
    :usage("Usage: covary suggest DATA --bounds NAME=LOW:HIGH,... [-y COL] [-n COUNT] [OPTIONS]")
  local function option(...) return arguments.option(parser, ...) end
  parser:argument("DATA", "The experiments so far, which may be none; - is standard input.")
    :target("data")
  option("--bounds", "BOUNDS", "NAME=LOW:HIGH, with :log or :int after it for those scales, or "
         .. "'NAME=LEVEL|LEVEL'. Repeat it, or use commas."):count("+")
  option("-y --objective", "COL", "The result; by default y, or the only other column.")
  parser:flag("--maximize", "Higher results are better.")
  option("-n --count", "COUNT", "How many rows to print."):convert(arguments.whole_number(0))
  option("--constraint", "TEXT", "On another result, as in 'cost <= 5'. May be repeated.")
    :count("*")
  option("--noise", "V", "The results' noise: fit, none, or its variance.")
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
  local settings = {bounds = {}, y = given.objective, maximize = given.maximize, seed = given.seed,
                    constraints = given.constraint, kernel = given.kernel, initial = given.initial}
  for i, text in ipairs(split(table.concat(given.bounds, ","), ",")) do
    settings.bounds[i] = read_bound(text)
  end
  settings.noise = given.noise and read_noise(given.noise)
  return arguments.checked(problem.read, "suggest", settings)
end

--- The one column that has no other use.
---@param p Problem
---@param given table
---@return string
local function find_objective(p, given)
  local file = input.open(given.data, given)
  file.settings.missing = table.move(given.missing, 1, #given.missing, #history.FAILURE_WORDS + 1,
                                     {table.unpack(history.FAILURE_WORDS)})
  local data, used, free = file:read(), {}, {}
  for _, name in ipairs(tables.names(history.table(p, {}))) do
    if tables.has(data, name) then used[select(2, tables.column(data, name))] = true end
  end
  for _, name in ipairs(tables.names(data)) do free[#free + 1] = not used[name] and name or nil end
  return #free == 1 and free[1] or failure.usage("say which column is the result with -y; there "
    .. "are %s", table.concat(tables.names(data), ", "))
end

---@param p Problem
---@param given table
---@return Row[]
local function read_rows(p, given)
  if not history.contents(given.data):find("%S") then return {} end
  local file = input.open(given.data, given)
  if not given.objective and not file:has(p.y) then p.y = find_objective(p, given) end
  local columns = {}
  for _, name in ipairs(tables.names(history.table(p, {}))) do
    if name ~= "note" and (name ~= "status" or file:has(name)) then columns[#columns + 1] = name end
  end
  for _, name in ipairs(history.text_columns(p)) do file:keep_text(name) end
  return history.rows(p, file:read(columns), given.data, given.decimal)
end

--- The table is read more than once, so a stream is first copied to a file.
---@param p Problem
---@param given table
---@return Row[]
local function read_any(p, given)
  local name = given.data
  if name ~= "-" and native.identify(name) then return read_rows(p, given) end
  local stream, why = io.stdin, nil
  if name ~= "-" then stream, why = io.open(name, "rb") end
  if not stream then options.fail("%s; before the first experiment, give an empty file", why) end
  local text, fault = stream:read("a")
  given.data = text and os.tmpname() or options.fail("%s: %s", name, fault)
  assert(assert(io.open(given.data, "wb")):write(text)):close()
  local ok, rows = pcall(read_rows, p, given)
  os.remove(given.data)
  if ok then return rows end
  local shown = (name == "-" and "standard input" or name):gsub("%%", "%%%%")
  error(type(rows) == "string" and rows:gsub(given.data:gsub("%p", "%%%0"), shown) or rows, 0)
end

---@param p Problem
---@param rows Row[]
local function describe(p, rows)
  local counts, outside = history.counts(rows), 0
  for _, row in ipairs(rows) do outside = outside + (p.space:holds(row.x) and 0 or 1) end
  local best, value = choose.best(p, rows)
  arguments.note("%s, %d failed, %d pending%s%s", options.counted(counts.ok, "result"),
    counts.failed, counts.pending, outside > 0 and (", %d out of bounds"):format(outside) or "",
    best and ("; the best %s is %.8g, at %s"):format(p.y, value, p.space:point(best.x)) or "")
end

---@param words string[]
function command.run(words)
  local given = parse(words)
  local count = given.count or 1
  if count == 0 or count > problem.MOST_ASKED then
    failure.usage("-n must be 1 to %d", problem.MOST_ASKED)
  end
  arguments.expect_output(given.output, {given.data})
  arguments.load_plugins(given)
  local p = read_problem(given)
  local rows = read_any(p, given)
  describe(p, rows)
  local chosen = choose.next(p, rows, count)
  if not chosen[1] then options.fail("every point within the bounds is in the table already") end
  if #chosen < count then arguments.note("there are no more points to try than these") end
  for i, x in ipairs(chosen) do chosen[i] = {x = x} end
  gp.write(given.output or "-", history.inputs(p, chosen))
end

return command
