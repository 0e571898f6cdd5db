-- Running subcommands in the scratch folder, and reading what they print.
local T = require "testing"

local commands = {}

function commands.run(words, input)
  return T.run((input and input .. " | " or "") .. T.quote(T.program) .. " " .. words)
end

--- The standard output and the notes of a command that must succeed.
function commands.output(words, input)
  local output, errors, status = commands.run(words, input)
  if status ~= 0 then error(("status %d: %s"):format(status, errors), 2) end
  return output, errors
end

--- Indented JSON has one entry on a line, which makes it easy to respell as Lua.
function commands.json(words, input)
  local output, errors = commands.output(words .. " --json", input)
  local lines = {}
  for line in output:gmatch("[^\n]+") do
    lines[#lines + 1] = line:gsub("%[%](,?)$", "{}%1"):gsub("%[$", "{"):gsub("^(%s*)%]", "%1}")
      :gsub('^%s*(".-"): ', "[%1] = ")
  end
  return assert(load("return " .. table.concat(lines, "\n"), "JSON", "t", {}))(), errors, output
end

--- The command prints no result, and ends with this status and a message with these pieces.
function commands.refused(status, words, ...)
  local output, errors, got = commands.run(words)
  T.contains(errors, ...)
  T.equal(output, "")
  T.equal(got, status)
end

return commands
