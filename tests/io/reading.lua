-- Ways to say what a file must read as.
local gp = require "covary"
local T = require "testing"

local function read(text, options) return gp.read(T.file("in.csv", text), options) end

--- The table as CSV, with spaces for line ends.
local function shown(t)
  gp.write(T.file("out.csv"), t)
  return (T.read(T.file("out.csv")):gsub("\n$", ""):gsub("\n", " "))
end

local function notes(t) return table.concat(gp.notes(t), "\n") end

local function gives(name, text, want, note, options)
  T.test(name, function()
    local t = read(text, options)
    T.equal(shown(t), want)
    if note then T.contains(notes(t), note) end
  end)
end

local function refuses(name, text, ...)
  local pieces = {...}
  T.test(name, function() T.fails(function() read(text) end, "in.csv", table.unpack(pieces)) end)
end

return {read = read, shown = shown, notes = notes, gives = gives, refuses = refuses}
