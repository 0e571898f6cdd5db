-- One self-overwriting line on standard error, for work that takes over a second.
local native = require "covary.native.system"
local options = require "covary.options"
local system = require "covary.system"

local clock = native.clock -- this rank's own
local QUIET_SECONDS, REDRAW_SECONDS = 1, 0.1
local ERASE = "\r\27[K"

local progress = {}

---@class Progress
---@field label string
---@field text string?
---@field outer Progress? the work that this is a step of, which shares its line
---@field line {started: number, due: number, drawn: boolean?}? nil unless on a terminal
local Progress = {}
Progress.__index = Progress

---@type Progress?
local innermost

---@param work Progress
---@return string
local function describe(work)
  local own = work.text and ("%s: %s"):format(work.label, work.text) or work.label
  return work.outer and describe(work.outer) .. "; " .. own or own
end

--- Says how far the work has come. A pending Ctrl-C is raised from here, as from any Lua code.
---@param text string? nil keeps the last one
function Progress:update(text)
  local line = self.line
  if not line then return end
  self.text = text or self.text
  local now = clock()
  if now < line.due then return end
  line.due, line.drawn = now + REDRAW_SECONDS, true
  local shown = ("[%d s] %s"):format((now - line.started) // 1, describe(self)):gsub("%c", " ")
  -- A line that wrapped could not be overwritten. The cut must not split a character.
  local width = system.columns(io.stderr) or 1
  if #shown >= width then shown = shown:sub(1, utf8.offset(shown, 0, width) - 1) end
  io.stderr:write(ERASE .. shown)
end

--- Clears the line.
function Progress:close()
  local line = self.line
  if not line then return end
  innermost, self.line = self.outer and self.outer.line and self.outer, nil
  if line.drawn then io.stderr:write(ERASE) end
  line.drawn = false
end
Progress.__close = Progress.close

--- Starts a piece of work: `local work <close> = progress.start("fitting")`.
---@param label string
---@return Progress
function progress.start(label)
  local work = setmetatable({label = label, outer = innermost}, Progress)
  if system.is_screen(io.stderr) then
    work.line = innermost and innermost.line or {started = clock(), due = clock() + QUIET_SECONDS}
    innermost = work
  end
  return work
end

--- A step of the engine's work. Gives the display, which is nil at the first step.
---@param work Progress?
---@param task string
---@param done integer
---@param total integer 0 where it is not known
---@param objective number NaN where there is none
---@param notice string? how long the work will take, which is said even in a pipe
---@return Progress
local function show_step(work, task, done, total, objective, notice)
  work = work or progress.start(task)
  if notice then io.stderr:write(work.line and ERASE or "", "note: ", notice, "\n") end
  if not work.line then return work end
  local text = total > 0 and ("%d of %d"):format(done, total)
    or done > 0 and options.counted(done, "evaluation") or nil
  if text and math.abs(objective) < math.huge then
    text = ("%s, best %.8g"):format(text, objective)
  end
  if text or not work.text then work.label = task end
  work:update(text)
  return work
end
native.on_progress(show_step)

return progress
