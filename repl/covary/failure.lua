-- Runs code, and turns whatever it raises into one line that points at the user's own code.
local signals = require "covary.native.signals"
local errors = require "covary.errors"
local options = require "covary.options"
local system = require "covary.system"

local failure = {}

--- The name of chunks typed at the prompt, where a line number would say nothing.
failure.PROMPT = "=prompt"

local DEEPEST_FRAME = 200
local Usage = {__tostring = function(self) return self.message end}

--- Raises an error in the command line, which ends the program with status 2.
---@param format string
function failure.usage(format, ...)
  error(setmetatable({message = format:format(...)}, Usage))
end

--- The running command's options, by name. Empty unless a command is running.
---@type table<string, any>
failure.flags = {}

--- Lua's options that a command calls otherwise. Its own --output is a file.
local RENAMED = {output = "--outputs-by", terms = "--trend"}

--- An option of Lua's as the running command spells it, with any value; nil if it has no such flag.
---@param name string
---@param value string?
---@return string?
local function as_flag(name, value)
  local flag = RENAMED[name] or "--" .. name:gsub("_", "-")
  if not failure.flags[flag] then return nil end
  if value and value:find("[^%w_.,]") then value = "'" .. value:gsub("'", [['\'']]) .. "'" end
  return value and flag .. " " .. value or flag
end

--- Spells advice as the running command takes it. The library's messages name an option as in
--- solver="dense", process = 'student' or `levels`, or start with it, as in "df goes with".
---@param message string
---@return string
local function with_flags(message)
  if not next(failure.flags) then return message end
  local function without_call(name) return require("covary")[name] and "" end
  message = message:gsub("^gp%.([%a_]+): ", without_call):gsub("^m:[%a_]+: ", "")
    :gsub("^gp%.search ", "a search ")
  return (message:gsub('%f[%w_]([%a_]+)="([^"]+)"', as_flag)
    :gsub("%f[%w_]([%a_]+) = '([^']+)'", as_flag):gsub("`([%a_]+)`", as_flag)
    :gsub("^([%a_]+) goes with", function(name) return (as_flag(name) or name) .. " goes with" end))
end

--- Whether a function is one of Covary's own scripts.
---@param info {source: string} from debug.getinfo
---@return boolean
function failure.is_ours(info)
  return info.source:find("^=covary/") ~= nil
end

---@param raised any
---@return string
local function as_text(raised)
  local meta = debug.getmetatable(raised)
  if type(raised) == "string" or type(raised) == "number" or meta and meta.__tostring then
    return tostring(raised)
  end
  return ("error raised with a %s value in place of a message"):format(type(raised))
end

--- The message, led by the user's innermost file and line unless it has a position already.
---@param message string
---@return string
local function placed(message)
  if message:find("^[^\n:]*%.lua:%d+: ") or message:find("^prompt:%d+: ") then return message end
  local innermost
  for level = 1, DEEPEST_FRAME do
    local frame = debug.getinfo(level, "Sl")
    if not frame then break end
    if frame.currentline > 0 and not failure.is_ours(frame) then
      if message:sub(1, #frame.short_src + 1) == frame.short_src .. ":" then return message end
      innermost = innermost or frame
    end
  end
  if not innermost then return message end
  local file = innermost.source:match("^@(.*)") or innermost.short_src
  return ("%s:%d: %s"):format(file, innermost.currentline, message)
end

--- The nearest of Covary's names to one that was called and is not there. Reading it gives nil, as
--- code that probes for a feature expects, so only the failed call can tell.
---@param message string
---@return string
local function hint_for(message)
  local kind, name = message:match("attempt to call a nil value %((%a+) '([%w_]+)'%)$")
  if kind ~= "method" and kind ~= "field" then return "" end
  local known = kind == "method" and require("covary.help").method_names()
    or options.keys(require "covary")
  for _, kernel in ipairs(kind == "field" and require("covary.kernel").names() or {}) do
    known[#known + 1] = kernel
  end
  local hint = options.hint(name, known)
  return hint:find("'" .. name .. "'", 1, true) and "" or hint
end

---@param raised any
---@return any
local function explain(raised)
  if debug.getmetatable(raised) == Usage then return raised end
  local message = as_text(raised)
  if (os.getenv("COVARY_TRACEBACK") or "") ~= "" then return debug.traceback(message, 2) end
  message = message:gsub("^covary/[%w_/]+%.lua:%d+: ", "")
    :gsub(":\n\tno field package%.preload.*", "") -- every path that `require` tried
  return (placed(message .. hint_for(message)):gsub("^prompt:%d+: ", ""))
end

--- Calls a function that Ctrl-C can stop: true and its results, or false and the error.
---@param body function
---@return boolean ok
---@return any ...
function failure.try(body, ...)
  return signals.call(body, explain, ...)
end

--- Writes an error from `try` to standard error.
---@param prefix string
---@param raised any
---@return integer status for the program to exit with
function failure.report(prefix, raised)
  local message = with_flags(tostring(raised))
  local after_echo = errors.status(message) == "cancelled" and system.columns(io.stderr) -- of "^C"
  if io.type(io.stdout) == "file" then io.stdout:flush() end
  io.stderr:write(after_echo and "\n" or "", system.styled(io.stderr, "red", prefix), " ", message,
                  "\n")
  return debug.getmetatable(raised) == Usage and 2 or 1
end

return failure
