-- A default run of the sampler on a light curve, as a side of the benchmark. The time includes the
-- fit and the warm-up. That of the draws is scaled to 1000 effective ones of the worst parameter.
-- usage: covary bench/posterior.lua draws|marginal FILE ROWS MIN MAX ...
local gp = require "covary"
local K = gp.kernels

local data, rows, P = gp.read(arg[2]), math.tointeger(tonumber(arg[3])), {}
for i = 1, 6 do
  P[i] = gp.param{prior = gp.loguniform(tonumber(arg[2 + 2 * i]), tonumber(arg[3 + 2 * i]))}
end

io.stdout:setvbuf("line")
print("ready")
for _ in io.lines() do
  local start = gp.clock()
  local r = gp.model{
    x = data.time:slice(1, rows), y = data.flux:slice(1, rows),
    errors = data.flux_err:slice(1, rows), mean = "zero", noise = P[6],
    kernel = K.sho{variance = P[1], period = P[2], quality = P[3]}
      + K.ou{variance = P[4], length = P[5]},
  }:mcmc{marginal = arg[1] == "marginal", seed = 1}
  local seconds, effective = gp.clock() - start, math.huge
  for _, name in ipairs(r.names) do effective = math.min(effective, r.ess[name]) end
  if arg[1] == "marginal" then
    assert(r.log_marginal_error < 0.2, "the error is above 0.2")
    print(("%.9g %.9g %d threads"):format(seconds, r.log_marginal, gp.system().threads))
  else
    print(("%.9g nan %d threads"):format(seconds * 1000 / effective, gp.system().threads))
  end
end
