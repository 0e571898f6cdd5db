-- The program on a real terminal. Every step waits for output, never for time to pass.
local T = require "testing"
local pty = assert(package.loadlib(T.build .. "/tests/pty.so", "luaopen_pty"))()

local PATIENCE = 120 -- seconds; only a failing test waits this long

local Terminal = {PROMPT = "covary> ", CTRL_C = "\3", CTRL_D = "\4", UP = "\27[A"}
Terminal.__index = Terminal

--- Starts `covary ARGUMENTS` in the scratch folder, which is also its home.
function Terminal.start(arguments, environment, columns)
  local home = T.quote(T.file(""))
  local command = ("cd %s && exec env HOME=%s XDG_STATE_HOME=%s INPUTRC=/dev/null TERM=xterm "
    .. "LC_ALL=C.UTF-8 NO_COLOR= %s %s %s"):format(home, home, T.quote(T.file("state")),
    environment or "", T.quote(T.program), arguments or "")
  local descriptor, process = pty.spawn(command, columns or 200)
  return setmetatable({descriptor = descriptor, process = process, raw = "", seen = 0}, Terminal)
end

--- Starts the prompt and waits until it is ready.
function Terminal.prompt(environment)
  local self = Terminal.start("", environment)
  self:expect(Terminal.PROMPT)
  return self
end

--- All the output so far, without escape sequences, bells, carriage returns and echoes of Ctrl-C.
function Terminal:text()
  return (self.raw:gsub("\27%[[%d;?]*%a", ""):gsub("[\r\a]", ""):gsub("%^C", ""))
end

function Terminal:receive()
  local ok, more = pcall(pty.receive, self.descriptor, PATIENCE)
  self.raw = self.raw .. (ok and more or "")
  return ok and more, ok
end

--- Waits for the piece, and returns what came between the last one and it.
function Terminal:expect(piece)
  repeat
    local text, from = self:text(), self.seen + 1
    local first, last = text:find(piece, from, true)
    if first then
      self.seen = last
      return text:sub(from, first - 1)
    end
  until not self:receive()
  error(("no '%s' in: %s"):format(piece, self:text():sub(self.seen + 1)), 2)
end

function Terminal:type(keys) assert(pty.send(self.descriptor, keys)) end

--- Types the keys and Enter, and returns what is shown before the next prompt.
function Terminal:enter(keys)
  self:type(keys .. "\r")
  self:expect("\n")
  return (self:expect(Terminal.PROMPT):gsub("\n$", ""))
end

--- Types the keys and Tab, and returns all that this puts on the screen. Then drops the line.
function Terminal:tab(keys)
  self:type(keys .. "\t@")
  local shown = self:expect("@")
  self:type(Terminal.CTRL_C)
  self:expect(Terminal.PROMPT)
  return shown
end

function Terminal:interrupt_thread(thread) assert(pty.interrupt_thread(self.process, thread)) end

--- Waits for the program to end, and returns its exit status.
function Terminal:finish()
  local more, in_time
  repeat more, in_time = self:receive() until not more
  self.status = pty.finish(self.descriptor, self.process, not in_time)
  return self.status
end

function Terminal:__close()
  if not self.status then pty.finish(self.descriptor, self.process, true) end
end

return Terminal
