-- The globals of the prompt, -e and -i: `gp`, `help`, and every name that kernel text may use.
local gp = require "covary"
local kernel = require "covary.kernel"
local options = require "covary.options"

local globals = {}

--- The name of chunks from -e.
globals.COMMAND_LINE = "=(command line)"

--- Names that were given a value, be it nil.
local assigned = {_ = true}

--- Every global's name.
---@return string[]
function globals.names()
  local names = kernel.names()
  for name in next, _G do names[#names + 1] = type(name) == "string" and name or nil end
  table.sort(names)
  return names
end

--- A mistyped name would pass as nil, and so silently leave an option at its default.
---@param name string whose value is nil
---@param known fun(): string[]
function globals.expect_assigned(name, known)
  if assigned[name] then return end
  if name == "exit" or name == "quit" then options.fail("to leave, type Ctrl-D or os.exit()") end
  options.fail("'%s' is not defined%s", name, options.hint(name, known()))
end

--- Kernels are looked up on each use, so those loaded or defined later are globals too.
function globals.install()
  rawset(_G, "gp", gp)
  rawset(_G, "help", gp.help)
  setmetatable(_G, {
    __index = function(_, name)
      if type(name) ~= "string" then return nil end
      local value, reader = kernel.lookup(name), debug.getinfo(2, "S")
      if value == nil and reader and reader.source == globals.COMMAND_LINE then
        globals.expect_assigned(name, globals.names)
      end
      return value
    end,
    __newindex = function(all, name, value)
      assigned[name] = true
      rawset(all, name, value)
    end,
  })
end

return globals
