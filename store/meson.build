subdir('remote')
