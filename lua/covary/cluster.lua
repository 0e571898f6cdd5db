-- Under an MPI launcher, every rank runs the script, and rank 0 alone does input and output.
local native = require "covary.native.cluster"

local size, rank = native.join()
local cluster = {size = size, rank = rank, public = {}}

--- The number of ranks that run the script, then this one's, from 0.
---@return integer size
---@return integer rank
function cluster.public.ranks() return size, rank end

--- Whether rank 0 is in the body of a `once`, where the other ranks are not taking part.
local alone = false

---@return string
local function encode(...)
  local words = table.pack(...)
  for i = 1, words.n do
    local word = words[i]
    local plain = word == nil or ({boolean = true, number = true, string = true})[type(word)]
    words[i] = ("%q"):format(not plain and tostring(word) or word)
  end
  return "return " .. table.concat(words, ",")
end

---@param ok boolean
---@return any ...
local function deliver(ok, ...)
  if not ok then error(..., 0) end
  return ...
end

--- Runs the body on rank 0 when all have come to it, and gives all its results or its error. A
--- result that is no plain value reaches the others as text.
---@param task string a clause, such as "writing a.png"
---@param body function
---@return any ...
function cluster.once(task, body, ...)
  if size == 1 or alone then return body(...) end
  native.share(task)
  if rank > 0 then return deliver(load(native.share(task), task, "t", {})()) end
  alone = true
  local outcome = table.pack(pcall(body, ...))
  alone = false
  native.share(task, encode(table.unpack(outcome, 1, outcome.n)))
  return deliver(table.unpack(outcome, 1, outcome.n))
end

if size > 1 then
  require "covary.cluster.files"(cluster)
  require "covary.cluster.alike"(cluster)
end

return cluster
