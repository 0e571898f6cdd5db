-- The command line: a subcommand, or a script and the prompt with the stock lua's options.
--
-- A subcommand is a module covary.command.NAME, with
--   summary     one line for `covary --help`
--   run(args)   takes the list of words after NAME. Returns the exit status (nothing means 0), or
--               raises: status 1, or 2 if by covary.failure's `usage`.
require "covary.public" -- first, since under MPI it changes how the rest reach the outside
local failure = require "covary.failure"
local kernel = require "covary.kernel"
local options = require "covary.options"
local system = require "covary.system"

local COMMAND = "covary.command."

local USAGE = [[
Gaussian-process modelling.

Usage:
  covary                           the prompt; type help() there
  covary [OPTIONS] SCRIPT [ARGS]   run a Lua script
  covary COMMAND [ARGS]            run a command; COMMAND --help explains it
  covary help WORD                 look up a word, such as nugget, forecast or glossary
%s
Options:
  -e CODE          run CODE, with gp and the kernel names as globals
  -i               go on to the prompt afterwards
  -                read the script from standard input
  --               take the next word as the script, whatever it looks like
  -v, --version    show the version, BLAS, instruction set and threads
  -h, --help       show this text

Example:
  covary -e 'print(se{length = 2}({0, 1}, {0, 1}))'

Exit status: 0 done, 1 failed, 2 wrong usage.]]

local function command(name) return require("covary.command." .. name) end

---@return string[]
local function command_names()
  local names = {}
  for _, module in ipairs(options.keys(package.preload)) do
    if module:sub(1, #COMMAND) == COMMAND then names[#names + 1] = module:sub(#COMMAND + 1) end
  end
  return names
end

local function show_usage()
  local lines = {}
  for i, name in ipairs(command_names()) do
    lines[i] = ("  %-16s %s\n"):format(name, command(name).summary)
  end
  print(USAGE:format("\nCommands:\n" .. table.concat(lines)))
end

local function show_version()
  local info = system.public.system()
  print(("covary %s (%s)\nBLAS: %s\nBLAS file: %s\nInstructions: %s\nThreads: %d"):format(
    info.version, _VERSION, info.blas, info.blas_file, info.instructions, info.threads))
end

local ANSWERS = {
  ["-h"] = show_usage, ["--help"] = show_usage, ["-v"] = show_version, ["--version"] = show_version,
}

---@param what string
---@param word string
---@param known string[]
local function refuse(what, word, known)
  local hint = options.suggest(word, known):match("^did you mean.*")
  failure.usage("%s '%s'; %s", what, word, hint or "see covary --help")
end

--- Prints the help on a word, with its ways on spelt for the shell.
---@param word string
local function look_up(word)
  local help = require "covary.help"
  local text = help.on_word(word) or refuse("no help on", word, help.words())
  print((text:gsub('([:\n]  ?)help%("([^"]+)"%)', "%1covary help %2")))
end

---@class Request
---@field chunks string[] from -e
---@field interactive boolean?
---@field script integer? the script's place among the words
---@field from_input boolean? the script is standard input
---@field answer function? all that there is to do

---@param words string[]
---@return Request
local function parse(words)
  local request, i = {chunks = {}}, 1
  while words[i] and words[i]:find("^%-.") and words[i] ~= "--" do
    local word = words[i]
    if ANSWERS[word] then
      return {answer = ANSWERS[word]}
    elseif word == "-i" then
      request.interactive = true
    elseif word == "-e" then
      i = i + 1
      table.insert(request.chunks, words[i] or failure.usage("-e needs the code to run"))
    elseif word:find("^%-e") then
      table.insert(request.chunks, word:sub(3))
    else
      refuse("unknown option", word, {"--help", "--version"})
    end
    i = i + 1
  end
  request.from_input = words[i] == "-"
  if words[i] == "--" then i = i + 1 end
  request.script = words[i] and i
  if not request.script and #request.chunks == 0 and not request.interactive then
    request.interactive = system.columns(io.stdin) ~= nil
    request.from_input = not request.interactive
  end
  return request
end

--- Compiles the script. A bare first word that is no file was probably meant as a subcommand.
---@param words string[]
---@param request Request
---@return function
local function load_script(words, request)
  local NO_SUCH_FILE = 2
  local path = not request.from_input and words[request.script] or nil
  local chunk, message = loadfile(path)
  if chunk then return chunk end
  if path and request.script == 1 and (path:find("%.[ct]sv$") or path:find("%.json$")) then
    failure.usage("%s is no Lua script; put a command before it, as in: covary %s %s", path,
                  path:find("%.json$") and "predict" or "fit", path)
  end
  if path and request.script == 1 and path:find("^%a[%w_-]*$") then
    local _ <close>, _, code = io.open(path)
    if code == NO_SUCH_FILE then refuse("no command or file", path, command_names()) end
  end
  error(message, 0)
end

--- Does all that comes before the prompt.
---@param words string[] with the program's name at 0
---@return integer? status
---@return boolean? interactive
local function run(words)
  if words[1] == "help" then
    local is_command = package.preload[COMMAND .. (words[2] or "")]
    if words[2] and not is_command and not ANSWERS[words[2]] then
      return look_up(table.concat(words, " ", 2))
    end
    words = is_command and {words[2], "--help"} or {"--help"}
  end
  local fault = kernel.path_fault
  if fault and words[1] ~= "plugin" then error(fault, 0) end
  kernel.path_fault = nil -- so that the plugin commands, which are needed to mend it, can load
  require "covary"
  if fault then require("covary.cli.arguments").note("%s", fault) end
  if words[1] and package.preload[COMMAND .. words[1]] then
    return command(words[1]).run(table.move(words, 2, #words, 1, {})), false
  end
  local request = parse(words)
  if request.answer then return request.answer() end

  rawset(_G, "arg", table.move(words, 0, #words, -(request.script or 0), {}))
  if request.interactive or #request.chunks > 0 then
    local globals = require "covary.globals"
    globals.install()
    for _, code in ipairs(request.chunks) do assert(load(code, globals.COMMAND_LINE))() end
  end
  if request.script or request.from_input then load_script(words, request)(table.unpack(arg)) end
  return 0, request.interactive
end

---@param words string[] with the program's name at 0
---@return integer status
return function(words)
  local ok, result, interactive = failure.try(run, words)
  if not ok then return failure.report("covary:", result) end
  if interactive then require("covary.prompt").run() end
  return result or 0
end
