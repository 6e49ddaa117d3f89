-- A model's folder, and the folders within it that its files name.
local Settings = require "moontensor.models.settings"
local files = require "moontensor.models.native"

---@class moontensor.models.Folder
---@field root string
---@field prefix string where it is within the model's own folder: empty, or a path that ends in a slash
local Folder = {}
Folder.__index = Folder

---It raises if modules.json named this folder, and the file is a link that leaves the model's.
---@param name string
---@return string
function Folder:path(name)
  if self.prefix ~= "" then files.check_named(self.root .. "/modules.json", self.prefix .. name) end
  return self.root .. "/" .. self.prefix .. name
end

---@param name string
---@return boolean
function Folder:has(name) return files.exists(self.root .. "/" .. self.prefix .. name) end

---@param name string
---@return moontensor.models.Settings
function Folder:settings(name) return Settings.new(self.prefix .. name, files.read_json(self:path(name))) end

---There are no settings if the file is absent.
---@param name string
---@return moontensor.models.Settings
function Folder:optional_settings(name)
  if self:has(name) then return self:settings(name) end
  return Settings.new(self.prefix .. name, {})
end

---Windows takes a backslash for a slash.
---@param path string
---@return boolean
local function stays_in_folder(path)
  return not (path:find "^[/\\]" or path:find "%c" or ("/" .. path .. "/"):find "[/\\]%.%.[/\\]")
end

---The folder that a setting names, which must lie within this one.
---@param settings moontensor.models.Settings
---@param key string
---@return moontensor.models.Folder
function Folder:named_by(settings, key)
  local path = settings:get(
    key,
    "",
    "a path within the model's folder",
    function(value) return type(value) == "string" and stays_in_folder(value) end
  )
  return setmetatable({ root = self.root, prefix = self.prefix .. (path == "" and "" or path .. "/") }, Folder)
end

---@param path string
---@return moontensor.models.Folder
return function(path) return setmetatable({ root = path, prefix = "" }, Folder) end
