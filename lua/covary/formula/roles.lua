-- Infers what each parameter of a kernel's formula measures, by dimensional analysis: terms that
-- are added share a unit, and the arguments of exp, sin and the like have none.
local roles = {}

--- A unit as powers: of the inputs' unit under INPUT, and of each parameter's unit under its name.
---@alias Unit table<string|integer, number>
local INPUT = 1

--- The power of the inputs' unit that each role has.
local powers = {shape = 0, length = 1, period = 1, position = 1, dot = 2, rate = -1,
                squared_length = 2, squared_rate = -2}

local same_unit = {add = true, subtract = true, min = true, max = true, modulo = true, atan2 = true}
local exponents = {negate = 1, abs = 1, sqrt = 1 / 2, cbrt = 1 / 3}
local repeating = {sin = true, cos = true, tan = true, modulo = true}

--- x times y to a power.
---@param x Unit
---@param y Unit
---@param power number
---@return Unit
local function combine(x, y, power)
  local result = {}
  for key, own in pairs(x) do result[key] = own end
  for key, own in pairs(y) do
    local sum = (result[key] or 0) + power * own
    result[key] = math.abs(sum) > 1e-9 and sum or nil
  end
  return result
end

--- The value of a step that is a number, a fraction or the negative of one.
---@param steps Step[]
---@param step Step
---@return number?
local function constant(steps, step)
  local sign = step.operation == "negate" and -1 or 1
  if sign < 0 then step = steps[step[1]] end
  if step.operation ~= "divide" then return step.number and sign * step.number end
  local above, below = steps[step[1]].number, steps[step[2]].number
  return above and below and sign * above / below
end

--- The unit of a step, and up to two products that it needs to be without unit.
---@param steps Step[]
---@param step Step
---@param x Unit
---@param y Unit
---@return Unit, Unit?, Unit?
local function unit_of(steps, step, x, y)
  local operation = step.operation
  if operation == "multiply" then return combine(x, y, 1) end
  if operation == "divide" then return combine(x, y, -1) end
  if operation == "sign" or operation == "step" then return {} end
  local exponent = exponents[operation] or operation == "power" and constant(steps, steps[step[2]])
  if exponent then return combine({}, x, exponent) end
  -- In r^p / length^p, the second power does not show the length to be without unit.
  if operation == "power" then return {}, y, x[INPUT] and x or nil end
  if not same_unit[operation] then return {}, x end
  if steps[step[1]].number == 0 then return y end
  if steps[step[2]].number == 0 then return x end
  return operation == "atan2" and {} or y[INPUT] and y or x, combine(x, y, -1)
end

--- The products that must be without unit, and the roles that a parameter's place hints at.
---@param steps Step[]
---@param known table<string, any> the parameters' names
---@return Unit[]
---@return table<string, string>
local function analyse(steps, known)
  local units, equations, hints = {}, {}, {}
  for i, step in ipairs(steps) do
    local name, equation, second = step.variable
    if name then
      units[i] = known[name] and {[name] = 1} or {[INPUT] = name == "dot" and 2 or 1}
    else
      units[i], equation, second = unit_of(steps, step, units[step[1]] or {}, units[step[2]] or {})
    end
    equations[#equations + 1] = equation
    equations[#equations + 1] = second
    for key in pairs(repeating[step.operation] and equation or {}) do hints[key] = "period" end
    for k = 1, same_unit[step.operation] and not repeating[step.operation] and 2 or 0 do
      local param, other = steps[step[k]].variable, steps[step[3 - k]].variable or ""
      if known[param] and other:find("%[") then hints[param] = "position" end
    end
  end
  return equations, hints
end

--- Solves each equation that has one unknown, until none is left.
---@param equations Unit[]
---@param solved Unit
local function solve(equations, solved)
  repeat
    local progress = false
    for _, equation in ipairs(equations) do
      local unknown, unknowns, sum = nil, 0, 0
      for key, power in pairs(equation) do
        if solved[key] then
          sum = sum + power * solved[key]
        else
          unknown, unknowns = key, unknowns + 1
        end
      end
      if unknowns == 1 then solved[unknown], progress = -sum / equation[unknown], true end
    end
  until not progress
end

---@param name string
---@return string?
local function role_by_name(name)
  name = name:lower()
  if name:find("period") or name:find("wavelength") then return "period" end
  if name:find("length") or name:find("range") or name:find("^l%d*$") or name:find("^ell") then
    return "length"
  end
end

--- A role for each parameter. A frequency, or one in other units, is left as a shape.
---@param steps Step[]
---@param params {name: string, role: string?}[]
---@return table<string, string>
function roles.infer(steps, params)
  local known, solved, result, uses_dot = {}, {[INPUT] = 1}, {}, false
  for _, param in ipairs(params) do
    known[param.name], solved[param.name] = true, powers[param.role]
  end
  for _, step in ipairs(steps) do uses_dot = uses_dot or step.variable == "dot" end
  local equations, hints = analyse(steps, known)
  solve(equations, solved)
  for _, param in ipairs(params) do
    if not solved[param.name] and role_by_name(param.name) then
      solved[param.name] = 1
      solve(equations, solved)
    end
  end
  for name in pairs(known) do
    local power = solved[name] or 0
    local function is(whole) return math.abs(power - whole) < 1e-9 end
    result[name] = is(1) and (hints[name] or role_by_name(name) or "length")
      or is(2) and (uses_dot and "dot" or "squared_length")
      or hints[name] ~= "period" and (is(-1) and "rate" or is(-2) and "squared_rate") or "shape"
  end
  return result
end

return roles
