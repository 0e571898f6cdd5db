-- Certifies kernels and likelihoods in a child process, so that a crash or a hang is a finding.
local native = require "covary.native.check"
local errors = require "covary.errors"
local options = require "covary.options"

local check = {}

--- The seconds that one trial may take before it counts as a hang.
local PATIENCE = 20

local endings = {
  crashed = function(signal) return ("it crashed (%s)"):format(signal) end,
  exited = function(status) return ("it ended the process, with status %s"):format(status) end,
  silent = function(_, patience) return ("it hangs (no answer in %g s)"):format(patience) end,
}

---@param subject userdata|string a kernel type, or the path of a plugin
---@param patience number?
---@param only_load boolean?
---@return boolean ok
---@return string report
local function certify(subject, patience, only_load)
  patience = patience or PATIENCE
  local child <close> = native.start(subject, only_load)
  local ok, reports = true, {}
  local name, doing = subject, "while it was being loaded"
  while true do
    local word, text = native.receive(child, patience):match("^(%a+) ?(.*)$")
    if word == "kernel" then
      name = text
    elseif word == "trial" then
      doing = "with " .. text
    elseif word == "passed" or word == "failed" then
      ok, reports[#reports + 1] = ok and word == "passed", text
      doing = "after its trials, while its file was being read or unloaded"
    elseif word == "error" then
      options.fail("%s", text)
    elseif endings[word] then
      reports[#reports + 1] = ("%s: FAILED, %s\n  %s"):format(name, endings[word](text, patience),
                                                             doing)
      return false, table.concat(reports, "\n")
    elseif word == "done" then
      return ok, table.concat(reports, "\n")
    end
  end
end

--- Checks one kernel type, or the likelihood with that number.
---@param handle userdata|integer
---@param patience number? seconds
---@return boolean ok
---@return string report
function check.type(handle, patience)
  return certify(handle, patience)
end

--- Checks each kernel of a plugin, which this process never loads. Raises if it is not a plugin.
---@param path string
---@param patience number? seconds
---@return boolean ok
---@return string report
function check.file(path, patience)
  return certify(options.expect("the plugin's path", path, "string"), patience)
end

--- Why a plugin cannot be loaded, or nil if it can. Its kernels are not run.
---@param path string
---@return string?
function check.obstacle_to_loading(path)
  local finished, ok, report = errors.try(certify, path, nil, true)
  if not finished then return ok end
  return not ok and report:gsub("\n *", " ") or nil
end

return check
