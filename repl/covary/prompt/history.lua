-- Entries of earlier sessions. Each is appended as it is made, so sessions side by side, or one
-- that is killed, lose none.
local editor = require "covary.native.editor"

local history = {}

local KEPT = 2000
local NEWLINE = "\r" -- inside an entry, so that the file has one entry a line

---@type string?, string?
local path, last

---@return string?
local function locate()
  local state, home = os.getenv("XDG_STATE_HOME") or "", os.getenv("HOME") or ""
  if state:find("^/") then return state .. "/covary/history" end
  if home ~= "" then return home .. "/.local/state/covary/history" end
end

---@param target string
---@param mode string
---@param text string
---@return boolean? ok
---@return string? why
local function write(target, mode, text)
  local file <close>, why = io.open(target, mode)
  if not file then return nil, why end
  local ok
  ok, why = file:write(text)
  if ok then ok, why = file:flush() end
  return ok, why and target .. ": " .. why
end

--- Hands the latest entries to the editor, and shortens a file that has grown long.
function history.load()
  path = locate()
  if not path then return end
  for slash in path:gmatch(".()/") do editor.make_private_folder(path:sub(1, slash)) end
  local file <close> = io.open(path)
  local lines = {}
  for line in (file and file:read("a") or ""):gmatch("[^\n]+") do lines[#lines + 1] = line end
  local first = math.max(1, #lines - KEPT + 1)
  for i = first, #lines do
    last = lines[i]:gsub(NEWLINE, "\n")
    editor.remember(last)
  end
  if #lines > 2 * KEPT and write(path .. ".new", "w", table.concat(lines, "\n", first) .. "\n") then
    os.rename(path .. ".new", path)
  end
end

---@param entry string
function history.add(entry)
  if entry == last or not entry:find("%S") then return end
  last = entry
  editor.remember(entry)
  if not path then return end
  local ok, why = write(path, "a", entry:gsub("\n", NEWLINE) .. "\n")
  if not ok then
    io.stderr:write("note: history will not be saved: ", why, "\n")
    path = nil
  end
end

return history
