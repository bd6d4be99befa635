print(len(load_traces(param("logs", "", path = True))))
