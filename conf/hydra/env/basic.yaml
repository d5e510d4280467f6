# Applied with the default launcher: one job at a time, in this process.
{}
