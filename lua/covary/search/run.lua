-- The search. Each round takes untried steps from the best kernel that has any left, gives each a
-- brief fit, and fits the most promising further. No choice depends on time or on the threads.
local Board = require "covary.search.board"
local errors = require "covary.errors"
local list_moves = require "covary.search.moves"
local make_plan = require "covary.search.plan"
local options = require "covary.options"
local pieces = require "covary.search.pieces"
local Ranking = require "covary.search.ranking"
local Rows = require "covary.search.rows"
local system = require "covary.system"
local tree = require "covary.search.tree"
local Work = require "covary.search.work"

local ROUND, ADVANCED = 24, 4
--- Without a budget, the search ends after so many kernels in a row have gained less than this.
local PATIENCE, GAIN = 72, 1
local CLEARLY = 10

---@class Search: Plan
---@field board Board
---@field root {tree: Tree} noise alone, which has steps even if it cannot be fitted
---@field seen table<string, number> by key: the score of the kernel that it was tried from
---@field moves table<table, Move[]> by entry: those left
---@field refuted table<string, boolean> by name: the kernels that have been no covariance
---@field tried integer
---@field fault string? why the first fit that failed did so
local Search = {}
Search.__index = Search

--- Checks the options and the data, and does no fitting yet.
---@param settings table
---@return Search
function Search.new(settings)
  local started = system.public.clock()
  local self = setmetatable(make_plan(settings), Search)
  self.board, self.root = Board.new(self.grammar.space, self.given.keep), {tree = tree.NOTHING}
  self.seen, self.moves, self.tried, self.started = {}, {}, 0, started
  self.refuted = {}
  return self
end

---@return integer rows
function Search:__len() return #self.all end

--- With as many parameters as rows, the penalty means nothing. And a cycle that is not seen twice
--- only does the job of a simpler kernel, which is on hand unless the user has chosen the kernels.
---@param entry Entry
---@return boolean
function Search:admits(entry)
  if entry.tree == tree.NOTHING then return true end
  if Ranking.size_of(entry.fit) >= #self.trying then return false end
  local space = self.grammar.space
  return self.given.kernels or self.start or 0 == tree.count(entry.tree, function(node)
    local declared = node.name and tree.param(node, "period")
    local period = declared and node.args[declared.name]
    return type(period) == "number" and 2 * period > space[tree.inputs(node, space)[1]].extent
  end)
end

--- A user's kernel may be no valid covariance, and its evidence then means nothing.
---@param entry Entry
---@param rows Rows
---@return string? why the entry must go
function Search:objection(entry, rows)
  local name
  tree.count(entry.tree, function(node)
    name = name or node.name and pieces.is_users(node.name) and rows:refutes(node) and node.name
  end)
  if not name then return nil end
  local why = ("%s is not positive semi-definite at these rows"):format(name)
  if not self.refuted[name] then
    self.refuted[name] = true
    table.insert(self.notes, ("fits were left out in which %s; k:check() tests it"):format(why))
  end
  return why
end

--- Fits kernels on the rows of the search, and puts them on the board.
---@param trials table[]
---@param effort string
---@param work Work
---@return Entry[] best first
function Search:try(trials, effort, work)
  local entries, settings = {}, {effort = effort, seed = self.given.seed + self.tried}
  self.trying:fit(trials, settings, work, function(i, entry, why)
    why = why or self:objection(entry, self.trying)
    self.fault = self.fault or why
    if not entry then return end
    if why or not self:admits(entry) then return entry.model:close() end
    entries[#entries + 1], entry.order = entry, i
    self.board:put(entry)
  end)
  table.sort(entries, function(a, b)
    return a.score < b.score or a.score == b.score and a.order < b.order
  end)
  return entries
end

--- Appends untried steps from one kernel.
---@param parent Entry
---@param trials table[]
---@param most integer
function Search:step_from(parent, trials, most)
  local score = parent.score or math.huge
  local influence = parent.model and function() return Rows.influence(parent.model) end
  self.moves[parent] = self.moves[parent] or list_moves(
    parent.tree, tree.copy(self.grammar, {influence = influence}), self.given.seed + self.tried)
  local moves = self.moves[parent]
  while #trials < most and moves[1] do
    local move = table.remove(moves, 1)
    local node = move.make()
    local key = tree.key(node, self.grammar.space)
    -- A kernel that was tried before is tried again if it comes from removing a part of a better
    -- one, since those starting values may lead to a higher maximum.
    if not self.seen[key] or move.kind == "remove" and score < self.seen[key] - GAIN then
      self.seen[key] = score
      trials[#trials + 1] = {tree = node, others = parent ~= self.root and parent.others or nil}
    end
  end
end

--- A round keeps to one parent while that is the best, so that a gain is built on at once.
---@return table[]
function Search:next_round()
  local trials, most = {}, math.min(ROUND, self.given.count - self.tried)
  for i, entry in ipairs(self.board) do
    self:step_from(entry.tree == tree.NOTHING and self.root or entry, trials, most)
    if #trials == most or i == 1 and trials[1] then return trials end
  end
  self:step_from(self.root, trials, most)
  return trials
end

---@param work Work
---@return string why it stopped
function Search:explore(work)
  self.seen[tree.key(tree.NOTHING, self.grammar.space)] = -math.huge
  if self.start then
    self.seen[tree.key(self.start, self.grammar.space)], self.tried = math.huge, 1
    self.fault = nil
    if not self:try({{tree = self.start}}, "whole", work)[1] then
      options.fail("gp.search: cannot start from that kernel: %s",
                   self.fault or "it has as many parameters as there are rows")
    end
  end
  local record, set_at = math.huge, 0
  while self.tried < self.given.count do
    local trials = self:next_round()
    if not trials[1] then return "done" end
    local scouted = self:try(trials, "scout", work)
    self.tried = self.tried + #trials
    self:try(table.move(scouted, 1, ADVANCED, 1, {}), "advance", work)
    if self.board[1] and self.board[1].score < record - GAIN then
      record, set_at = self.board[1].score, self.tried
    end
    if not self.given.has_budget and self.tried - set_at >= PATIENCE then return "done" end
  end
  return "count"
end

--- Fits the best few to their maxima. On more rows they get a leaderboard of their own, which takes
--- over once the best kernel is on it.
---@param work Work
function Search:conclude(work)
  local finalists, board = self.board:finalists(), self.board
  -- On many more rows a fit is costly, and a kernel that is clearly behind is not worth one.
  for i = #self.final > 3 * #self.trying and not self.given.has_keep and #finalists or 0, 2, -1 do
    local entry = finalists[i]
    if entry.score > finalists[1].score + CLEARLY and entry.tree ~= tree.NOTHING then
      table.remove(finalists, i)
    end
  end
  if #self.final ~= #self.trying or self.final.spec.solver ~= self.trying.spec.solver then
    board = Board.new(board.space, #finalists)
  end
  self.final:fit(finalists, {effort = "finish"}, work, function(i, entry, why)
    why = why or self:objection(entry, self.final)
    if not why then
      board:put(entry, true)
    elseif finalists[i].tree ~= tree.NOTHING then
      self.notes[#self.notes + 1] = ("the last fit of %s failed: %s"):format(
        Ranking.outline(tree.build(finalists[i].tree)), why)
    end
    if i == 1 and not why then self.board = board end
  end)
end

--- Runs a part of the search, within a share of the time.
---@param part function
---@param work Work
---@param share number
---@return string? why it stopped
function Search:guard(part, work, share)
  work.deadline = self.given.seconds and self.started + share * self.given.seconds
  local ok, result = pcall(part, self, work)
  if ok then return result end
  if result == Work.OUT_OF_TIME then return "seconds" end
  if errors.status(result) == "cancelled" and self.board[1] then return "interrupted" end
  error(result, 0)
end

---@param stopped string
---@return Ranking
function Search:ranking(stopped)
  local list, notes = {}, self.notes
  for i, entry in ipairs(self.board:finalists()) do list[i] = {model = entry.model} end
  local used, all = #list[1].model, #self.all
  if used < all then
    notes[#notes + 1] = ("these models are fitted to a sample of %d of the %d rows%s"):format(
      used, all, used == #self.final and '; solver "approximate" would fit them to all' or "")
  elseif #self.trying < all then
    notes[#notes + 1] = ("kernels were tried on %d of the rows, and the best then fitted to all")
      :format(#self.trying)
  end
  local solver = self.final.spec.solver
  if solver and list[1].model:solver() ~= solver then
    notes[#notes + 1] = ("these fits are from before the %s solver took over"):format(solver)
  end
  local ranking = Ranking.new(list)
  ranking.tried, ranking.stopped, ranking.notes = self.tried, stopped, notes
  return ranking
end

---@return Ranking
function Search:finish()
  local work <close> = Work.start("searching", function()
    local best = self.board[1]
    return not best and "starting" or ("%d kernels, best score %.1f from %s"):format(
      self.tried, best.score, Ranking.outline(tree.build(best.tree)))
  end)
  -- Noise alone is fitted first, so that there is an answer however little time there is.
  self:try({self.root}, "advance", work)
  local stopped = self:guard(Search.explore, work, #self.final > #self.trying and 0.5 or 0.85)
  if not self.board[1] then
    options.fail("gp.search: no kernel could be fitted%s",
                 stopped == "seconds" and " in the time" or ": " .. self.fault)
  end
  if stopped ~= "interrupted" then stopped = self:guard(Search.conclude, work, 1) or stopped end
  return self:ranking(stopped)
end

return Search
