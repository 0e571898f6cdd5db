-- Fitting models on all cores, with a line of progress and perhaps a deadline.
local native = require "covary.native.search"
local cluster = require "covary.cluster"
local progress = require "covary.progress"
local system = require "covary.system"

---@class Work
---@field line Progress
---@field text fun(done: integer): string
---@field deadline number?
local Work = {OUT_OF_TIME = {}}
Work.__index = Work

---@param label string
---@param text fun(done: integer): string
---@return Work
function Work.start(label, text)
  return setmetatable({line = progress.start(label), text = text}, Work)
end

function Work:__close() self.line:close() end

---@return boolean
function Work:is_late() return self.deadline ~= nil and system.public.clock() > self.deadline end

--- Hands over each model that is done. Then raises Ctrl-C's error or OUT_OF_TIME, if either came.
---@param models model[]
---@param settings table
---@param take fun(i: integer, why: string?)
function Work:fit(models, settings, take)
  if self:is_late() then error(Work.OUT_OF_TIME) end
  local late
  local outcomes, is_cut, raised = native.fit_many(models, settings, function(done)
    if self.line.line then self.line:update(self.text(done)) end
    -- MPI ranks can agree on the time only between fits.
    late = cluster.size == 1 and self:is_late()
    return not late
  end)
  for i, outcome in ipairs(outcomes) do
    if outcome == true or not is_cut then take(i, outcome ~= true and outcome or nil) end
  end
  if is_cut then error(raised or late and Work.OUT_OF_TIME or "interrupted", 0) end
end

return Work
