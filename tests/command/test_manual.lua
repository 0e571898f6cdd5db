-- Follows the pages on plugins and the command line from top to bottom, as a reader would.
local T = require "testing"

local path = ("PATH=%s:$PATH; "):format(T.quote(T.program:match("^(.*)/")))
T.run("ln -s " .. T.quote(T.source .. "/examples") .. " examples")

local follow = {
  sh = function(code) return T.run(path .. "sh -ec " .. T.quote(code)) end,
  lua = function(code) return T.run(path .. "covary -e " .. T.quote(code)) end,
  c = function(code) return T.file(code:match("^/%* (%S+) %*/"), code), "", 0 end,
}

for _, page in ipairs{"plugins.md", "command-line.md", "geostatistics.md", "kernel-search.md",
                      "optimisation.md", "uneven.md", "outputs.md"} do
  local text = T.read(T.source .. "/docs/reference/" .. page)
  for language, code in text:gmatch("\n```(%a+)\n(.-\n)```") do
    if follow[language] then
      T.test(page .. ": " .. code:match("[^\n]*"), function()
        local output, errors, status = follow[language](code)
        if status ~= 0 or errors:find("warning:") then error(output .. errors, 0) end
      end)
    end
  end
end

T.done()
