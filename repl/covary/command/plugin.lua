-- covary plugin: writing, building, checking and listing kernels and likelihoods in C.
local arguments = require "covary.cli.arguments"

local command = {summary = "write, build, check and list kernels and likelihoods"}

local ACTIONS = {
  {"new", "Write NAME.c, a working kernel to start from.", "NAME", "Its name.", "wave"},
  {"build", "Compile FILE.c to FILE.so, in the current folder.", "FILE.c", "The source.", "wave.c"},
  {"check", "Test that each kernel or likelihood of a plugin is valid.", "FILE.so",
   "The plugin, or a .lua file that defines some.", "wave.so"},
}

---@param words string[]
---@return integer?
function command.run(words)
  local parser = arguments.parser("plugin", "Kernels and likelihoods of your own, in C.",
    "covary plugin new wave && covary plugin build wave.c && covary plugin check wave.so")
    :usage("Usage: covary plugin new [--likelihood] NAME | build FILE.c | check FILE.so | list")
    :command_target("action")
  for _, action in ipairs(ACTIONS) do
    local example = ("Example:\n  covary plugin %s %s"):format(action[1], action[5])
    local own = parser:command(action[1], action[2], example)
    own:argument(action[3], action[4]):target("subject")
    if action[1] == "new" then own:flag("--likelihood", "A likelihood, and not a kernel.") end
  end
  arguments.offer_plugins(parser:command("list", "Show each one, its file and its parameters.",
                                         "Example:\n  covary plugin list --plugin wave.so"))
  local given = arguments.parse(parser, words)
  if given.list then arguments.load_plugins(given) end
  local tool = require "covary.plugin_tool"
  local passed
  if given.check and given.subject:find("%.lua$") then
    passed = tool.check_script(given.subject, function()
      arguments.load_plugins{plugin = {given.subject}}
    end)
  else
    passed = tool[given.action](given.subject, given.likelihood)
  end
  return passed == false and 1 or 0
end

return command
