-- The prompt: reads an entry, runs it and shows its values.
local complete = require "covary.prompt.complete"
local editor = require "covary.native.editor"
local failure = require "covary.failure"
local gp = require "covary"
local history = require "covary.prompt.history"
local scope = require "covary.prompt.scope"
local show = require "covary.show"
local system = require "covary.system"

local prompt = {}

local on_terminal = system.columns(io.stdin) ~= nil

--- Lines of a paste that are still to be run.
---@type string[]
local pasted = {}

--- The next line after those of the entry so far: false after Ctrl-C, nil at the end of the input.
---@param before string
---@return string|false|nil
local function read_line(before)
  if #pasted > 0 then return table.remove(pasted) end
  if not on_terminal then return (io.stdin:read("l")) end
  -- Readline must be told that escape sequences take no room.
  local label = system.styled(io.stdout, "bold", before == "" and "covary>" or "    ...")
  local text = editor.read(label:gsub("\27%[%d+m", "\1%0\2") .. " ",
                           function(typed) return complete(before .. typed) end)
  if not text or not text:find("\n") or scope.compile(before .. text) then return text end
  -- A paste that is no chunk as a whole may hold bare expressions, so it goes in as if typed.
  local lines = {}
  for line in text:gsub("\n$", ""):gmatch("[^\n]*") do lines[#lines + 1] = line end
  for i = #lines, 2, -1 do pasted[#pasted + 1] = lines[i] end
  return lines[1]
end

--- The help on a word, or on the value of a name that has one.
---@param word string
local function ask(word)
  local value = scope.peek(word)
  if word == "" then return gp.help() end
  gp.help((type(value) == "table" or type(value) == "userdata") and value or word)
end

---@param command string
local function run_in_shell(command)
  io.stdout:flush()
  local ok, how, code = os.execute(command)
  if ok then return end
  error(("the command ended with %s %s"):format(how == "exit" and "status" or how, code), 0)
end

--- No Lua starts with these signs.
local SHORTCUTS = {["?"] = ask, ["!"] = run_in_shell}

--- An entry as a function; or nil, a message, and whether more lines could finish it.
---@param text string
---@return function?
---@return string?
---@return boolean?
local function compile(text)
  local sign, rest = text:match("^%s*(%S)%s*(.-)%s*$")
  if SHORTCUTS[sign] then return function() SHORTCUTS[sign](rest) end end
  local entry, message = scope.compile(text)
  if entry or not message:find("<eof>$") then return entry, message end
  -- The end of the line ends a quote, unless a backslash comes before it.
  local _, after_line = scope.compile(text .. "\n")
  if after_line:find("<eof>$") then return nil, message, true end
  return nil, after_line
end

--- Reads lines until they make a whole entry. Nil at the end of the input.
---@return function? entry
local function read_entry()
  local before, unfinished = "", nil
  while true do
    local line = read_line(before)
    if line == false then return function() end end
    if not line and not unfinished then return nil end
    local text = line and before .. line or before:sub(1, -2)
    local entry, message, may_go_on = compile(text)
    unfinished = line and may_go_on
    if not unfinished then
      if on_terminal then history.add(text) end
      return entry or function() error(message, 0) end
    end
    before = text .. "\n"
  end
end

local function present(...)
  if select("#", ...) == 0 then return end
  if rawequal(..., gp.help) then return gp.help() end
  scope.env._ = ...
  print(show(...))
end

--- Runs the prompt until its input ends.
function prompt.run()
  if on_terminal then
    require("covary.native.signals").survive_interrupts()
    print(("Covary %s. Type help() to start, Ctrl-D to leave."):format(gp.version))
    history.load()
  end
  for entry in read_entry do
    local ok, message = failure.try(function() present(entry()) end)
    if not ok then
      pasted = {}
      failure.report("error:", message)
    end
  end
  if on_terminal then print() end
end

return prompt
