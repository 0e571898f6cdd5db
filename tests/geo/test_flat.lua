-- Longitude and latitude without a metric stay flat, but not in silence.
local gp = require "covary"
local T = require "testing"
local commands = dofile(T.source .. "/tests/command/commands.lua")

T.file("d.csv", "Lat,Long,z\n60,179,1\n61,-179,2\n62,170,4\n")
local FIT = "evidence d.csv -x Lat,Long -y z -k 'ou{length=9}' "

T.test("a model of them warns, unless the metric is given", function()
  local report, errors = commands.output(FIT .. "-o flat.json")
  T.contains(errors, "warning: 'Long' and 'Lat' are taken as flat", "lonlat")
  T.contains(report, "flat")
  for _, metric in ipairs{"lonlat", "euclidean"} do
    T.equal(select(2, commands.output(FIT .. "--metric " .. metric .. " -o " .. metric)), "")
  end
  T.equal(T.read(T.file("flat.json")), T.read(T.file("euclidean")))
  T.equal(gp.load(T.file("lonlat")):crs(), "EPSG:4326")
end)

T.done()
