-- The layers of docs/architecture.md: each folder of core/ uses only those above it, and no Lua
-- module needs itself, however indirectly.
local T = require "testing"

local function lines_of(command)
  local output, errors, status = T.run(command)
  assert(status == 0, errors)
  local lines = {}
  for line in output:gmatch("[^\n]+") do lines[#lines + 1] = line end
  return lines
end

local function files_under(folder, glob)
  return lines_of(("cd %s && find * -name %s | sort"):format(T.quote(folder), T.quote(glob)))
end

local function expect_none(faults) assert(#faults == 0, "\n" .. table.concat(faults, "\n")) end

-- The engine ------------------------------------------------------------------------------------

local CORE = T.source .. "/core/"

local rank, count = {}, 0
for folder in T.read(T.source .. "/docs/architecture.md"):gmatch("\n| `core/(%a+)` |") do
  count = count + 1
  rank[folder] = count
end

--- The folders within these know nothing of each other.
local IS_COLLECTION = {tools = true, modules = true}

local function may_use(user, used)
  local from, to = user:match("^%a+"), used:match("^%a+")
  if from ~= to then return rank[to] < rank[from] end
  return not IS_COLLECTION[from] or user:match("^%a+/%a+") == used:match("^%a+/%a+")
end

--- The code of each private file, without comments.
local code = {}
for _, file in ipairs(files_under(CORE, "*.[ch]")) do
  if not file:find("^include/") then code[file] = T.read(CORE .. file):gsub("/%*.-%*/", "") end
end

--- By symbol, the file that defines it; and by file, the symbols that it needs.
local home, needs = {}, {}
do
  local objects = {}
  for _, object in ipairs(files_under(T.build .. "/core/CMakeFiles", "*.c.o")) do
    if code[object:match("/(.*)%.o$")] then objects[#objects + 1] = object end
  end
  for _, line in ipairs(lines_of(("cd %s/core/CMakeFiles && nm -AgP %s"):format(
    T.quote(T.build), table.concat(objects, " ")))) do
    local file, symbol, kind = line:match("/(%S*)%.o: (%S+) (%a)")
    needs[file] = needs[file] or {}
    if kind == "U" then table.insert(needs[file], symbol) else home[symbol] = file end
  end
end

--- Fails unless each file may use the homes of all that `uses` finds in it.
local function expect_downwards(uses)
  local faults, across = {}, 0
  for file, text in pairs(code) do
    uses(file, text, function(name, where)
      if where and where:match("^%a+") ~= file:match("^%a+") then across = across + 1 end
      if where and not may_use(file, where) then
        faults[#faults + 1] = ("%s uses %s, from %s"):format(file, name, where)
      end
    end)
  end
  expect_none(faults)
  assert(across > 0, "nothing was found to check")
end

T.test("every folder has its place in the order", function()
  for file in pairs(code) do assert(rank[file:match("^%a+")], file) end
end)

T.test("includes go down", function()
  expect_downwards(function(_, text, check)
    for header in text:gmatch('#include "(.-)"') do
      check("a header", assert(code[header] and header, header .. " is no path from core/"))
    end
  end)
end)

T.test("calls go down, through public headers too", function()
  expect_downwards(function(file, _, check)
    assert(needs[file] or not file:find("%.c$") or file:find("^modules/"), file .. " has no object")
    for _, symbol in ipairs(needs[file] or {}) do check(symbol, home[symbol]) end
  end)
end)

T.test("no header declares or calls a function of a later layer", function()
  expect_downwards(function(file, text, check)
    for name in (file:find("%.h$") and text or ""):gmatch("[ *]([%w_]+)%(") do
      check(name, home[name])
    end
  end)
end)

T.test("no file declares a struct of a later layer", function()
  local definers = {}
  for file, text in pairs(code) do
    for name in text:gmatch("struct ([%w_]+) {") do
      definers[name] = definers[name] or {}
      table.insert(definers[name], file)
    end
  end
  expect_downwards(function(file, text, check)
    for name in text:gmatch("struct ([%w_]+)") do
      -- Unrelated files may each have a struct of one name.
      local nearest
      for _, definer in ipairs(definers[name] or {}) do
        if not nearest or may_use(file, definer) then nearest = definer end
      end
      check("struct " .. name, nearest)
    end
  end)
end)

T.test("only the folders that make, fit and store models see inside one", function()
  local SEES = {model = true, fit = true, composite = true, store = true}
  local function reaches(file, seen)
    if seen[file] then return false end
    seen[file] = true
    for header in code[file]:gmatch('#include "(.-)"') do
      if reaches(header, seen) then return true end
    end
    return code[file]:find("struct cov_model {") ~= nil
  end
  assert(reaches("fit/fit.c", {}))
  for file in pairs(code) do assert(SEES[file:match("^%a+")] or not reaches(file, {}), file) end
end)

T.test("a solver, family or method of inference is named only in its own folder", function()
  local OWNER, tables = {solver = "solver", family = "likelihood", inference = "inference"}, 0
  for file, symbols in pairs(needs) do
    for _, symbol in ipairs(symbols) do
      local owner = OWNER[symbol:match("_(%a+)$")]
      if owner and (code[home[symbol]] or ""):find("_ops " .. symbol .. " =") then
        tables = tables + 1
        assert(file:match("^%a+") == owner, ("%s names %s"):format(file, symbol))
      end
    end
  end
  assert(tables >= 9, "the lists of solvers and methods were not found")
end)

-- Lua -------------------------------------------------------------------------------------------

local modules = {}
for _, root in ipairs{"lua", "repl"} do
  for _, file in ipairs(files_under(T.source .. "/" .. root, "*.lua")) do
    if file:find("^covary/") then
      local text = T.read(("%s/%s/%s"):format(T.source, root, file)):gsub("%-%-[- ][^\n]*", "")
      modules[file:gsub("%.lua$", ""):gsub("/", ".")] = {root = root, text = text}
    end
  end
end

--- The modules that one requires anywhere in its text. A name that is computed as
--- "covary.plot." .. kind stands for all that begin so.
local function required_by(name)
  local found = {}
  for argument in modules[name].text:gmatch('%f[%w_]require ?([("][^\n,)]-%f[%s)])') do
    local start = argument:match('^%(?"(.-)"') or error(name .. " hides what it requires")
    for other in pairs(modules) do
      if other == start or start == "covary" and other == "covary.init"
        or start:find("%.$") and other:sub(1, #start) == start then
        found[#found + 1] = other
      end
    end
  end
  return found
end

T.test("no Lua module requires itself, even lazily or by way of others", function()
  local path, place, is_clear = {}, {}, {}
  local function visit(name)
    if is_clear[name] then return end
    if place[name] then error(table.concat(path, " -> ", place[name]) .. " -> " .. name, 0) end
    table.insert(path, name)
    place[name] = #path
    for _, other in ipairs(required_by(name)) do visit(other) end
    is_clear[table.remove(path)] = true
  end
  visit("covary.main")
  assert(is_clear["covary.model.state"] and is_clear["covary.study.line"])
  for name in pairs(modules) do visit(name) end
end)

T.test("the library names nothing of the program, and its C no Lua module but init", function()
  local faults = {}
  local function check(user, text, is_allowed)
    for name in text:gmatch('"(covary%.[%w_.]+)"') do
      if modules[name] and not is_allowed(name) then faults[#faults + 1] = user .. ": " .. name end
    end
  end
  for user, module in pairs(modules) do
    check(user, module.text, function(name)
      return module.root == "repl" or modules[name].root == "lua"
    end)
  end
  for _, file in ipairs(files_under(T.source .. "/lua", "*.c")) do
    local text = T.read(T.source .. "/lua/" .. file)
    check(file, text, function(name) return name == "covary.init" end)
  end
  expect_none(faults)
end)

T.done()
