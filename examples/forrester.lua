-- A costly simulation, run 4 times, and a cheap one that is badly off, run 11 times. The functions
-- are those of Forrester, Sobester and Keane.
-- `covary examples/forrester.lua FOLDER` puts the picture in that folder.
local gp = require "covary"

local function costly(x) return (6 * x - 2) ^ 2 * (12 * x - 4):sin() end
local function cheap(x) return 0.5 * costly(x) + 10 * (x - 0.5) - 5 end

local x, dear = gp.linspace(0, 1, 11), gp.array{1, 5, 7, 11}
local runs = {x = x, cheap = cheap(x), costly = x * (0 / 0)}
runs.costly:assign(dear, costly(x[dear]))

local alone = gp.model{data = runs, x = "x", y = "costly", kernel = "se", noise = false}
-- Here the two differ by exactly a factor and a straight line. For exact data, the evidence would
-- rise without end as the second kernel stretched towards that line, so the runs get an accuracy.
-- The fit still warns that a line fixes only the ratio of that kernel's variance and length.
local both = gp.model{data = runs, x = "x", y = {"cheap", "costly"}, fidelity = true, kernel = "se",
                      noise = gp.fixed(0.01 ^ 2)}
-- Four runs cannot show that the difference is so simple, and an average over the parameters would
-- allow for rougher ones. Here that is known, so the best values serve alone.
alone:fit{average = false}
both:fit{average = false}
print(both)
both:plot{file = arg[1] and arg[1] .. "/forrester.png"}

local at = gp.linspace(0, 1, 201)
local function rmse(prediction) return math.sqrt(((prediction.mean - costly(at)) ^ 2):mean()) end
print(("\nrmse from the costly runs alone %.3g"):format(rmse(alone:predict(at))))
print(("rmse from both %.3g"):format(rmse(both:predict(at, {output = "costly"}))))
