return {
  title = "Devices",
  {
    name = "devices",
    signature = "",
    text = "The names of the devices that can compute here, with the CPU first. To find out, it loads the CUDA "
      .. "plug-in and those in `MOONTENSOR_PLUGINS`, and opens each device.",
    returns = "string[]",
    example = [[print(mt.devices()[1]) --> cpu]],
  },
  {
    name = "has_kernel",
    signature = "name: string, device: device = cpu",
    text = "Whether the named function runs entirely on the device, without falling back to the CPU. It does not "
      .. "consider dtypes, so the device may still lack a kernel for some.",
    returns = "boolean",
    example = [[print(mt.has_kernel("linalg.inv", "cpu")) --> true]],
  },
  {
    name = "release_memory",
    signature = "device: device?",
    text = "Gives the memory that is `cached` for reuse back to the system. With no argument it does so for every "
      .. "device in use. On a GPU, it first waits for queued work. Tensors that Lua has not yet collected still hold "
      .. "their memory, so call `collectgarbage` first.",
    returns = "",
    example = [[
mt.zeros({ 1000, 1000 }):free()
mt.release_memory "cpu"
print(mt.memory("cpu").cached) --> 0]],
  },
  {
    name = "synchronize",
    signature = "device: device?",
    text = "Waits until the device has done all its work, and raises any error from that work. With no argument it "
      .. "waits for every device in use. Reading a value already waits, so this is mostly useful for timing.",
    returns = "",
    example = [[mt.synchronize "cpu"]],
  },
}
