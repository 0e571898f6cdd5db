-- The fuzzer's seeds, among them each input that has ever made it fail.
local T = require "testing"

for name, reader in pairs(dofile(T.source .. "/tests/fuzz/readers.lua")) do
  local paths = T.run(("ls -d %s/*"):format(T.quote(T.source .. "/tests/fuzz/" .. name)))
  for path in paths:gmatch("[^\n]+") do
    T.test(path, function() reader(T.read(path)) end)
  end
end

T.done()
