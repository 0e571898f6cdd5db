-- The leaderboard: the best fit so far of each expression, in order of score. Only the best keep
-- their models.
local tree = require "covary.search.tree"

---@class Board
---@field [integer] Entry
---@field space Space
---@field keep integer
local Board = {}
Board.__index = Board

---@param space Space
---@param keep integer
---@return Board
function Board.new(space, keep) return setmetatable({space = space, keep = keep}, Board) end

---@param entry Entry?
local function close(entry)
  if not entry or not entry.model or entry.tree == tree.NOTHING then return end
  local m = entry.model
  entry.model = nil
  m:close()
end

--- Takes the entry, unless the same expression has a better one.
---@param entry Entry
---@param is_final boolean? it replaces that one too
function Board:put(entry, is_final)
  entry.key = tree.key(entry.tree, self.space)
  for i, other in ipairs(self) do
    if other.key == entry.key then
      if other.score < entry.score and not is_final then return close(entry) end
      close(table.remove(self, i))
      break
    end
  end
  local place = 1
  while self[place] and self[place].score <= entry.score do place = place + 1 end
  table.insert(self, place, entry)
  if not is_final then close(self[math.max(place, self.keep + 1)]) end
end

--- The best entries, and the model of noise alone as a baseline.
---@return Entry[]
function Board:finalists()
  local list = {}
  for _, entry in ipairs(self) do
    local is_wanted = #list < self.keep or entry.tree == tree.NOTHING
    if is_wanted and entry.model then list[#list + 1] = entry end
  end
  return list
end

return Board
