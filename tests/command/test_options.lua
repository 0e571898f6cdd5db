-- Each option that a --help shows is in the command line's page and in the manual page.
local T = require "testing"
local commands = dofile(T.source .. "/tests/command/commands.lua")

local pages = {["command-line.md"] = T.read(T.source .. "/docs/reference/command-line.md"),
               ["covary.1"] = T.read(T.source .. "/docs/covary.1"):gsub("\\%-", "-")}

--- The first words of the lines in a help's list of commands.
local function subcommands(help)
  return (help:match("\nCommands:(\n.-)\n\n") or ""):gmatch("\n +(%l+)")
end

local function check(command)
  local help = commands.output(command .. "--help")
  T.test("the options of covary " .. command .. "are documented", function()
    local missing, count = {}, 0
    for names in help:gmatch("\n   ?(%-[^\n]*)") do
      for option in names:gsub("  .*", ""):gmatch("%f[%S]%-%-?%a[%a-]*") do
        count = count + 1
        for name, page in pairs(pages) do
          local found = page:find("%f[%w-]" .. option:gsub("%-", "%%-") .. "%f[^%w-]")
          missing[#missing + 1] = not found and name .. " lacks " .. option or nil
        end
      end
    end
    assert(count > 0, help)
    T.equal(table.concat(missing, "\n"), "")
  end)
  for name in subcommands(help) do check(command .. name .. " ") end
end

check ""

T.done()
