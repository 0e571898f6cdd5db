-- One reading in ten is wild. Student-t noise ignores those, where Gaussian noise cannot.
local gp = require "covary"

local x = gp.linspace(0, 10, 120)
local truth = x:sin() + x / 4
local wild = gp.rand(#x, {seed = 1}):lt(0.1)
local y = truth + gp.randn(#x, {seed = 2}) * (0.1 + 4 * wild:numbers())

local m
print("likelihood  rms error of the mean")
for _, likelihood in ipairs{"gaussian", "student"} do
  m = gp.model{x = x, y = y, likelihood = likelihood}
  m:fit()
  print(("%-11s %.3f"):format(likelihood, math.sqrt(((m:predict(x).mean - truth) ^ 2):mean())))
end
m:plot()
print("Rows that the others find least likely:", m:loo().log_density:order():slice(1, 5))
